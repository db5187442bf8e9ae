package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
)

func restartIn(name string, tolerates int) plan.ClusterPlan {
	host := cluster.HostID("address-of-" + name)
	return plan.ClusterPlan{
		Name: cluster.Name(name), Hosts: []plan.PlannedHost{{ID: host, Hostname: "name-of-" + name}},
		Notes: []string{"Mind " + string(host) + "."},
		Steps: []plan.Step{{
			ID: 1, Action: plan.ActionRestart, Host: host, Finding: "cr-missing", Reason: name + " lacks its object",
			Command: "systemctl restart k0scontroller", VotersBefore: 3, VotersAfter: 3, Tolerates: &tolerates,
		}},
	}
}

// renderPlan undoes the wrapping of lines.
func renderPlan(t *testing.T, options Options, clusters ...plan.ClusterPlan) string {
	t.Helper()
	var out bytes.Buffer
	if err := Plan(&out, &agent.Plan{Plays: []plan.Play{plan.RepairCR}, Clusters: clusters}, options); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.FieldsFunc(out.String(), func(r rune) bool { return r == ' ' || r == '\n' }), " ")
}

func TestClustersWithTheSameStepsAreOneEntryAndNoOtherIsAmongThem(t *testing.T) {
	var clusters []plan.ClusterPlan
	for i := range 200 {
		clusters = append(clusters, restartIn(fmt.Sprint("edge-", i), 1))
	}
	clusters[7] = restartIn("edge-7", 0)
	clusters[8].Refusals = []plan.Refusal{{Code: plan.RefusedOutage, Message: "not this one"}}
	clusters[9].Notes = []string{"Only here."}
	for _, format := range []Format{Table, Markdown, HTML} {
		out := renderPlan(t, Options{Format: format}, clusters...)
		for text, want := range map[string]int{
			"198 clusters with the same steps": 1, "systemctl restart": 3, "not this one": 1, "edge-9: Only here.": 1, "Mind host A.": 1,
			"edge-199: host A is address-of-edge-199 (name-of-edge-199)": 1, "200 clusters and 200 hosts": 1,
			"edge-7: Kept, but lost if another voter fails, as during step 1.": 1,
			"197 more: Kept at every step, even with 1 more failure.":          1,
		} {
			if got := strings.Count(out, text); got != want {
				t.Errorf("%s has %q %d times, want %d", format, text, got, want)
			}
		}
	}
	if out := renderPlan(t, Options{Commands: true}, clusters...); strings.Count(out, "systemctl restart") != 200 {
		t.Error("--commands leaves a cluster out")
	}
}

func TestHostTextIsNoMarkupInAPlanAReceiptOrAHistory(t *testing.T) {
	c := restartIn(hostile, 0)
	steps := []plan.StepResult{{Host: hostile, Outcome: plan.Applied, Message: hostile}}
	c.Steps[0].Command = ""
	outputs := []string{}
	for _, format := range []Format{Markdown, HTML} {
		outputs = append(outputs, renderPlan(t, Options{Format: format}, c), renderPlan(t, Options{Format: format}, c, c, c))
	}
	var out bytes.Buffer
	result := &agent.Result{Operator: hostile, Clusters: []plan.ClusterResult{{Name: hostile, Message: hostile, Steps: steps}}}
	history := &agent.History{Runs: []agent.Run{{Cluster: hostile, Operator: hostile, Message: hostile, Steps: steps}}}
	if Result(&out, result, Markdown) != nil || History(&out, history, Markdown, true) != nil ||
		History(&out, history, Markdown, false) != nil {
		t.Fatal("not written")
	}
	for _, text := range append(outputs, out.String()) {
		if strings.Contains(text, " <script") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("got %s", text)
		}
	}
}

func TestAHostPastTheAlphabetIsNumbered(t *testing.T) {
	c := restartIn("edge", 1)
	for i := 2; i <= 28; i++ {
		c.Hosts = append(c.Hosts, plan.PlannedHost{ID: cluster.HostID(fmt.Sprint("node-", i))})
	}
	if out := renderPlan(t, Options{}, c, c, c); !strings.Contains(out, "host Z is node-26; host 27 is node-27; host 28 is node-28") {
		t.Errorf("got %s", out)
	}
}

func TestTheLastLineOfAReceiptSaysThatPartOfAClustersWorkWasRefused(t *testing.T) {
	result := &agent.Result{Clusters: []plan.ClusterResult{
		{Name: "whole", Outcome: plan.Applied},
		{Name: "part", Outcome: plan.Applied, Refusals: []plan.Refusal{{Code: plan.RefusedNextStart}}},
	}}
	var out bytes.Buffer
	err := Result(&out, result, Table)
	if want := "2 applied. Part of the work was refused, and left out, in part.\n"; err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("%v: %s", err, &out)
	}
}
