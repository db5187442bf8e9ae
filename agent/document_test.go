package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// The files in testdata/v1 are frozen: users have ones like them, and every
// later release must open them whole. Never write them anew.
func frozen(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/v1/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// lost lists what a stored document has and the same, read and written, lacks.
func lost(t *testing.T, stored, written string) string {
	t.Helper()
	var was, is any
	if json.Unmarshal([]byte(stored), &was) != nil || json.Unmarshal([]byte(written), &is) != nil {
		t.Fatal("not JSON")
	}
	added := cmp.FilterPath(func(path cmp.Path) bool {
		old, _ := path.Last().Values()
		_, isKey := path.Last().(cmp.MapIndex)
		return isKey && !old.IsValid()
	}, cmp.Ignore())
	return cmp.Diff(was, is, added)
}

func TestStoredFilesOfVersion1OpenWhole(t *testing.T) {
	p, errPlan := ReadPlan(strings.NewReader(frozen(t, "plan.json")))
	observations, errObservations := ReadObservations(strings.NewReader(frozen(t, "observations.json")))
	audit, errAudit := ReadAudit(strings.NewReader(frozen(t, "audit.json")), AuditOptions{})
	fleet, errFleet := LoadFleet([]string{"testdata/v1/fleet.yaml"}, inventory.Options{})
	var result Result
	errResult := json.Unmarshal([]byte(frozen(t, "result.json")), &result)
	(&testbed{t: t}).must(errPlan, errObservations, errAudit, errFleet, errResult)
	for name, written := range map[string]string{
		"plan.json": asJSON(p), "observations.json": asJSON(observations), "audit.json": asJSON(audit),
		"result.json": asJSON(result), "inventory.json": asJSON(NewListing(fleet, hostops.Options{SSHConfig: os.DevNull})),
	} {
		if diff := lost(t, frozen(t, name), written); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for line := range strings.Lines(frozen(t, "journal.jsonl")) {
		var entry journalEntry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || lost(t, line, asJSON(entry)) != "" {
			t.Errorf("%v: %s", err, line)
		}
	}
	if len(fleet.Plays) != 2 || len(fleet.Ignores) != 1 {
		t.Errorf("got %+v", fleet)
	}
	// The stored plan must still be one that the guards understand.
	for _, c := range p.Clusters {
		for i := range observations.Clusters {
			obs := &observations.Clusters[i]
			if obs.Name == c.Name && len(c.Steps) > 0 && plays.Judge(c.Steps[0], obs).Ruling != plan.Go {
				t.Errorf("%s: %+v", c.Name, plays.Judge(c.Steps[0], obs))
			}
		}
	}
}

// These come from real k0s, and have what the first samples lack: a host's vitals, a verdict, and the steps of a patch day.
func TestStoredFilesOfAPatchDayOpenWhole(t *testing.T) {
	restart, errRestart := ReadPlan(strings.NewReader(frozen(t, "plan-restart.json")))
	addition, errAddition := ReadPlan(strings.NewReader(frozen(t, "plan-add-member.json")))
	observations, errObservations := ReadObservations(strings.NewReader(frozen(t, "observations-deep.json")))
	audit, errAudit := ReadAudit(strings.NewReader(frozen(t, "audit-deep.json")), AuditOptions{})
	var result Result
	errResult := json.Unmarshal([]byte(frozen(t, "result-restart.json")), &result)
	(&testbed{t: t}).must(errRestart, errAddition, errObservations, errAudit, errResult)
	for name, written := range map[string]string{
		"plan-restart.json": asJSON(restart), "plan-add-member.json": asJSON(addition), "result-restart.json": asJSON(result),
		"observations-deep.json": asJSON(observations), "audit-deep.json": asJSON(audit),
	} {
		if diff := lost(t, frozen(t, name), written); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for line := range strings.Lines(frozen(t, "journal-restart.jsonl")) {
		var entry journalEntry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || lost(t, line, asJSON(entry)) != "" {
			t.Errorf("%v: %s", err, line)
		}
	}
	runs, unreadable := runsIn(t, frozen(t, "journal-restart.jsonl"))
	if len(runs) != 1 || !strings.HasPrefix(runs[0], "edge [restart] applied") || len(unreadable) > 0 {
		t.Errorf("got %q, %v", runs, unreadable)
	}
	// The observation was made after the restart, so it has the record that --while-down left on the host.
	step := restart.withTime(restart.Clusters[0]).Steps[2]
	if step.Action != "while-down" || plays.Judge(step, &observations.Clusters[0]).Ruling != plan.Done {
		t.Errorf("the program would run again: %+v", plays.Judge(step, &observations.Clusters[0]))
	}
}

// No guard may refuse for want of vitals, which this observation lacks. The counts are those of the muster that saved it.
func TestAnObservationWithoutVitalsStillGivesItsPlans(t *testing.T) {
	observations, err := ReadObservations(strings.NewReader(frozen(t, "observations.json")))
	if err != nil {
		t.Fatal(err)
	}
	for want, request := range map[int]plan.Request{
		2: {Play: plan.RepairCR}, 3: {Play: plan.RestoreQuorum}, 12: {Play: plan.Repair, AllowRemoval: true},
		7: {Play: plan.RemoveMember, MemberArg: "Cork-1"}, 15: {Play: plan.Rejoin, MemberArg: "Cork-1"},
	} {
		if p, err := NewPlan(observations, []plan.Request{request}, 0); err != nil || p.Steps() != want || p.Refused() {
			t.Errorf("%s: %v: %s", request.Play, err, asJSON(p))
		}
	}
}

// Its maker and muster's version lie outside its digest, and must stay there.
func TestAStoredPlanThatNamesItsMakerOpensWhole(t *testing.T) {
	p, err := ReadPlan(strings.NewReader(frozen(t, "plan-with-maker.json")))
	if err != nil || p.CreatedBy == "" {
		t.Fatal(p, err)
	}
	if diff := lost(t, frozen(t, "plan-with-maker.json"), asJSON(p)); diff != "" {
		t.Error(diff)
	}
}

func resealed(t *testing.T, text string) string {
	t.Helper()
	var old struct{ Digest Digest }
	digest, err := digestOf([]byte(text))
	if err != nil || json.Unmarshal([]byte(text), &old) != nil {
		t.Fatal(err)
	}
	return strings.Replace(text, string(old.Digest), string(digest), 1)
}

func TestADamagedOrForeignFileIsRefusedWithItsCause(t *testing.T) {
	p := frozen(t, "plan.json")
	for cause, text := range map[string]string{
		"line 1 is not text":         strings.Join(strings.Split(p, ""), "\x00"),
		"line 3 is not text":         strings.Replace(p, "Plan", "Pl\xe4n", 1),
		"is empty":                   " \n",
		"cut short":                  p[:len(p)/2],
		"edited or damaged":          strings.Replace(p, `"restart-service"`, `"stop-service"`, 1),
		`version "muster/v2"`:        strings.Replace(p, "muster/v1", "muster/v2", 1),
		`of kind "Observations"`:     frozen(t, "observations.json"),
		"did not write this file":    `{"apiVersion": "v1", "kind": "Plan"}`,
		"line 1: this is not the":    frozen(t, "fleet.yaml"),
		`the action "format-disk"`:   resealed(t, strings.Replace(p, `"restart-service"`, `"format-disk"`, 1)),
		`unknown field "onlyAtNoon"`: resealed(t, strings.Replace(p, `"action"`, `"onlyAtNoon": true, "action"`, 1)),
	} {
		if _, err := ReadPlan(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	edited := strings.Replace(frozen(t, "observations.json"), `"linearizable": true`, `"linearizable": false`, 1)
	if _, err := ReadObservations(strings.NewReader(edited)); err == nil || !strings.Contains(err.Error(), "edited") {
		t.Errorf("got %v", err)
	}
}

func TestObservationsThatAreStreamedHaveTheDigestAndTheErrorsOfAWholeFile(t *testing.T) {
	text := frozen(t, "observations.json")
	observations, err := ReadObservations(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	observations.Shard = Shard{1, 2}
	for _, clusters := range []int{len(observations.Clusters), 1, 0} {
		observations.Clusters = observations.Clusters[:clusters]
		var saved bytes.Buffer
		errSave := observations.Save(&saved)
		_, _, errWhole := readDocument(bytes.NewReader(saved.Bytes()), KindObservations)
		sorted, _ := canonical(saved.Bytes())
		for _, form := range [][]byte{saved.Bytes(), sorted} {
			read, errRead := ReadObservations(bytes.NewReader(form))
			if err := errors.Join(errSave, errWhole, errRead); err != nil || asJSON(read.Clusters) != asJSON(observations.Clusters) {
				t.Errorf("with %d clusters: %v", clusters, err)
			}
		}
	}
	for _, c := range []struct{ cause, text string }{
		{"cut short", text[:len(text)/2]},
		{"cut short", strings.TrimRight(text, "}\n")},
		{"more follows", text + text},
		{"edited or damaged", strings.Replace(text, `"hosts"`, `"later": 1, "hosts"`, 1)},
		{`unknown field "later"`, resealed(t, strings.Replace(text, `"hosts"`, `"later": 1, "hosts"`, 1))},
	} {
		if _, err := ReadObservations(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}

func TestAClusterHasOneCanonicalFormWhateverItsText(t *testing.T) {
	for _, text := range []string{
		`{"b": [1.0, 1e3, -0, {"z": null, "a": true}], "a": {}}`,
		`{"name": "<a&b> \u003c \u0041 \/ \b\f\n\u001f\u007f \u2028 ` + "\u2029 é" + `"}`,
		`{"labels": {"\ud83d\ude00": "", "\uff21": ""}}`,
		`{"labels": {"\uD83D\uDE00": "", "\uFF21": ""}}`,
		"{\"labels\": {\"\U0001F600\": \"\", \"\uFF21\": \"\"}}",
	} {
		want, errWant := canonical([]byte(text))
		got, errGot := canonicalCluster([]byte(text))
		if err := errors.Join(errWant, errGot); err != nil || !bytes.Equal(bytes.TrimSpace(got), bytes.TrimSpace(want)) {
			t.Errorf("got %s, want %s (%v)", got, want, err)
		}
	}
}

func TestASavedFleetHasTheSameAuditWhetherItIsStreamedOrHeldWhole(t *testing.T) {
	fleet, err := ReadObservations(strings.NewReader(frozen(t, "observations.json")))
	if err != nil {
		t.Fatal(err)
	}
	// The copies share their machines, which only the whole fleet shows.
	fleet.Clusters = slices.Repeat(fleet.Clusters, 1+clustersAtOnce/len(fleet.Clusters))
	for i := range fleet.Clusters {
		c := &fleet.Clusters[i]
		c.Name, c.Hosts = cluster.Name(fmt.Sprint("edge-", i)), slices.Clone(c.Hosts)
		if i > 3 {
			*c = cluster.Observation{Name: c.Name, Hosts: []cluster.Host{{ID: "a"}}}
		}
		c.Hosts[0].Instance = cluster.Instance(fmt.Sprint(i / 2))
	}
	var saved bytes.Buffer
	errSave := fleet.Save(&saved)
	sorted, _ := canonical(saved.Bytes())
	selection := inventory.Selection{Excluded: []string{"edge-1?"}}
	options := AuditOptions{Ignores: []inventory.Ignore{
		{Code: "host-listed-twice", Until: fleet.CreatedAt, Selection: inventory.Selection{Clusters: []string{"edge-2"}}},
		{Code: "host-listed-twice", Until: fleet.CreatedAt.AddDate(0, 0, -2)},
	}}
	selected, errSelect := fleet.Select(selection)
	want := asJSON(NewAudit(selected, options))
	if strings.Count(want, "no reason given") != 1 {
		t.Fatal("exactly one finding should be ignored")
	}
	for _, form := range [][]byte{saved.Bytes(), sorted} {
		got, err := AuditSaved(bytes.NewReader(form), selection, options)
		if err := errors.Join(errSave, errSelect, err); err != nil || asJSON(got) != want {
			t.Errorf("the audits differ (%v)", err)
		}
	}
}

func TestTheDigestIsOfTheContentAlone(t *testing.T) {
	var compact bytes.Buffer
	p := frozen(t, "plan.json")
	if err := json.Compact(&compact, []byte(p)); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		compact.String(),
		"\ufeff" + strings.ReplaceAll(p, "\n", "\r\n"),
		strings.Replace(p, `"createdAt": "20`, `"createdAt": "21`, 1),
		strings.Replace(p, `"createdAt"`, `"createdBy": "ops@desk", "musterVersion": "v2", "createdAt"`, 1),
	} {
		if _, err := ReadPlan(strings.NewReader(text)); err != nil {
			t.Error(err)
		}
	}
}

// FuzzDocuments goes past the digest, which no mutation would match, to all
// that reads a plan or an observation.
func FuzzDocuments(f *testing.F) {
	observations, errObservations := ReadObservations(strings.NewReader(frozen(f, "observations.json")))
	p, errPlan := ReadPlan(strings.NewReader(frozen(f, "plan.json")))
	if errObservations != nil || errPlan != nil {
		f.Fatal(errObservations, errPlan)
	}
	for i := range p.Clusters {
		f.Add(asJSON(Plan{Header: p.Header, Clusters: p.Clusters[i : i+1]}),
			asJSON(Observations{Clusters: observations.Clusters[i : i+1]}))
	}
	f.Fuzz(func(t *testing.T, planText, observationsText string) {
		if read, err := ReadPlan(strings.NewReader(planText)); err == nil && read.Digest == "" {
			t.Error("a plan without a digest was read")
		}
		observations, err := decode[Observations]([]byte(observationsText))
		if err != nil {
			return
		}
		NewAudit(observations, AuditOptions{})
		if _, err := NewPlan(observations, []plan.Request{{Play: plan.Repair, AllowRemoval: true}}, 0); err != nil {
			t.Error(err)
		}
		p, err := decode[Plan]([]byte(planText))
		for i := 0; err == nil && i < min(len(p.Clusters), len(observations.Clusters)); i++ {
			_, _ = plays.Resume(p.Clusters[i].Steps, &observations.Clusters[i])
			for _, step := range p.Clusters[i].Steps {
				plays.Judge(step, &observations.Clusters[i])
				plays.Confirm(step, &observations.Clusters[i])
			}
		}
	})
}
