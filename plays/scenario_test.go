package plays

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"muster/cluster"
)

// TestScenarios reads testdata/*.txt. Each case is a command, the events that
// happen before it, and what comes out:
//
//	audit [voters=N] [version=V] [target=V]
//	plan play=P [member=ID|host=H|finding=F] [hostname=N] [allow-outage] [allow-removal] [allow-reboot] [commands] [voters=N] [version=V]
//	judge step=N    the last plan's step, on the world as it is now
//
// With voters=N, the case starts from a healthy cluster of hosts h1..hN, named
// cp-1..cp-N, with IDs a1..aN. Without, it goes on from the case before.
// Run with -rewrite to take new output, and read the diff.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var w *world
		var plan ClusterPlan
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			args := map[string]string{}
			for _, arg := range d.CmdArgs {
				args[arg.Key] = cmp.Or(strings.Join(arg.Vals, ""), "yes")
			}
			if args["voters"] != "" {
				w = newWorld(number(t, args["voters"]), "v"+cmp.Or(args["version"], "1.34.3"))
			}
			for line := range strings.Lines(d.Input) {
				w.happen(t, strings.Fields(line))
			}
			obs := w.observe()
			defer func() {
				if !reflect.DeepEqual(obs, w.observe()) {
					t.Errorf("%s: the observation was changed", d.Pos)
				}
			}()
			switch d.Cmd {
			case "audit":
				return describeDiagnosis(Diagnose(obs, parseVersion(args["target"])))
			case "plan":
				member, _ := cluster.ParseMemberID(args["member"])
				plan = PlanCluster(obs, Request{
					Play: Play(args["play"]), Member: member, SettleSeconds: 300,
					Host: cluster.HostID(args["host"]), Hostname: args["hostname"], Finding: Code(args["finding"]),
					AllowOutage: args["allow-outage"] != "", AllowRemoval: args["allow-removal"] != "", AllowReboot: args["allow-reboot"] != "",
				})
				return describePlan(plan, args["commands"] != "")
			default:
				return describeJudgement(plan.Steps, plan.Steps[number(t, args["step"])-1], obs)
			}
		})
	})
}

func TestEveryFindingAndRefusalOfAGuardHasAScenario(t *testing.T) {
	var all strings.Builder
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	for _, e := range Explanations() {
		if !strings.Contains(all.String(), fmt.Sprintf("\n%s %s ", e.Severity, e.Code)) {
			t.Errorf("no scenario finds %s", e.Code)
		}
	}
	for _, code := range []RefusalCode{
		RefusedQuorum, RefusedOutage, RefusedLastMember, RefusedLeave, RefusedNextStart, RefusedVersionSkew, RefusedNoCure, RefusedAlarm,
		RefusedLiveMember, RefusedUnseen, RefusedSplit, RefusedDrift, RefusedFindingGone, RefusedNeedsConsent, RefusedWrongPlay,
		RefusedReboot, RefusedMachine, RefusedManagement, RefusedBusy, RefusedName, RefusedJoinBlocked,
	} {
		if !strings.Contains(all.String(), fmt.Sprintf("refused %s:", code)) {
			t.Errorf("no scenario is refused with %s", code)
		}
	}
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// happen applies one event: a verb, what it is about, and values.
func (w *world) happen(t *testing.T, words []string) {
	t.Helper()
	words = append(words, "", "")
	switch verb := words[0]; verb {
	case "api-down":
		w.apiDown = true
	case "no-crd":
		w.noCRD, w.objects = true, nil
	case "mke3":
		w.mke3 = true
	case "mke4":
		w.mke4 = true
	case "no-objects":
		w.objects = nil
	case "delete":
		w.dropObject(words[1])
	case "object":
		editObject(w.object(words[1]), words[2:])
	case "member-list":
		w.listedBy = map[string]string{words[1]: words[2]}
	case "add":
		n := w.add(w.nodes[0].host.K0s.Version)
		if n.Learner = words[1] == "learner"; words[2] != "started" {
			n.Name, n.unlisted = "", true
		}
	case "settle":
		w.earlier, w.settled = Unsettled(w.observe()), number(t, words[1])
	default:
		if !w.happenOnPlatform(verb, words[1], words[2]) && !w.happenTo(t, w.nodes[number(t, strings.TrimPrefix(words[1], "h"))-1], verb, words[2]) {
			t.Fatalf("unknown event %q", verb)
		}
	}
}

func editObject(o *cluster.Object, settings []string) {
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "no-status":
			*o = cluster.Object{Name: o.Name}
		case "leave", "stay":
			o.Leave = key == "leave"
		case "joined":
			o.Joined = cluster.Condition(value)
		case "id":
			o.MemberID, _ = cluster.ParseMemberID(value)
		case "address":
			o.PeerAddress = value
		case "lease":
			o.Lease = value
		}
	}
}

func (w *world) happenTo(t *testing.T, n *node, verb, value string) bool {
	t.Helper()
	h := &n.host
	event, ok := map[string]func(){
		"stop": func() { n.stopped = true }, "cut": func() { n.cut = true }, "restart": func() { w.restart(n) },
		"reset": n.reset, "unlist": func() { n.unlisted = true }, "expel": func() { n.member = false },
		"lead": func() { w.leader = n.ID }, "promote": func() { n.Learner = false }, "begin": func() { n.Name = h.Hostname },
		"bare":         func() { n.reset(); n.member = false },
		"worker":       func() { h.Worker = true },
		"unreachable":  func() { h.Failure = &cluster.Failure{Cause: cluster.Cause(value), Message: "no luck"} },
		"refound":      func() { n.alone, h.Etcd.CA = true, cluster.Fingerprint(value) },
		"applied":      func() { n.applied = uint64(number(t, value)) },
		"hostname":     func() { h.Hostname = value },
		"born":         func() { w.dropObject(n.Name); h.Hostname = value; w.restart(n) },
		"starting":     func() { h.Service.Start, h.Service.AgeSeconds, h.K0s.Version = "second", 2, "" },
		"member-name":  func() { h.K0s.MemberName = value },
		"node-name":    func() { h.K0s.NodeName = value },
		"on-disk":      func() { h.K0s.DiskVersion = value },
		"version":      func() { h.K0s.Version, h.K0s.DiskVersion = value, value },
		"configure":    func() { h.K0s.ConfiguredPeerAddress = value },
		"float":        func() { h.K0s.FloatingAddresses = []string{n.PeerAddress()} },
		"move":         func() { h.Address, h.Addresses, h.K0s.PeerAddress = value, []string{value}, value },
		"peer-url":     func() { n.PeerURLs = []string{value}; h.Addresses, h.K0s.PeerAddress = nil, "" },
		"init":         func() { h.Service.Init = cluster.InitSystem(value) },
		"access":       func() { h.Etcd.Access, h.Etcd.Problem = cluster.Access(value), "forwarding is off" },
		"storage":      func() { h.K0s.Storage, h.Etcd, n.member = cluster.Storage(value), cluster.Etcd{}, false },
		"workloads":    func() { h.K0s.Workloads = true },
		"cloud-init":   func() { h.CloudInit = true },
		"token-file":   func() { h.K0s.TokenFile = "/token" },
		"inline-token": func() { h.K0s.InlineToken = true },
		"token-for":    func() { h.K0s.Tokens = strings.Fields(value) },
		"wipe":         func() { h.Etcd.HasData = false },
		"start":        func() { n.stopped = false },
		"enrol":        func() { n.ID, n.Name, n.member = n.ID+0x10, "", true },
		"fill":         func() { h.Etcd.HasData = true; w.restart(n) },
		"alarm":        func() { w.alarms = append(w.alarms, cluster.Alarm{Kind: cluster.AlarmKind(value), Member: n.ID}) },
	}[verb]
	if ok {
		event()
	}
	return ok
}

func describeDiagnosis(d Diagnosis) string {
	show := func(n *int) string {
		if n == nil {
			return "?"
		}
		return strconv.Itoa(*n)
	}
	var verdicts []string
	for _, m := range d.Members {
		verdicts = append(verdicts, fmt.Sprintf("%s=%s", m.ID, m.Verdict))
	}
	lines := []string{strings.TrimSpace(fmt.Sprintf("healthy %s/%s tolerates %s %s", show(d.HealthyVoters), show(d.Voters), show(d.Tolerates), strings.Join(verdicts, " ")))}
	for _, f := range d.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", f.Severity, f.Code, f.Subject, f.Message))
	}
	return strings.Join(slices.Concat(lines, prefixed("gap: ", d.Gaps)), "\n")
}

func describePlan(plan ClusterPlan, commands bool) string {
	var lines []string
	for _, s := range plan.Steps {
		line := fmt.Sprintf("%d %s on %s %s %s voters %d>%d %s", s.ID, s.Action, s.Host, s.Resource.Kind, s.Resource.Name, s.VotersBefore, s.VotersAfter, s.Finding)
		if line += " " + string(s.When); s.Outage {
			line += " OUTAGE"
		}
		if lines = append(lines, strings.Join(strings.Fields(line), " ")); commands && s.Command != "" {
			lines = append(lines, "  "+s.Command)
		}
	}
	var todo []string
	if commands {
		todo = plan.LeftToDo
	}
	for _, r := range plan.Refusals {
		lines = append(lines, fmt.Sprintf("refused %s: %v", r.Code, &r))
	}
	return cmp.Or(strings.Join(slices.Concat(lines, prefixed("note: ", plan.Notes), prefixed("gap: ", plan.Gaps), prefixed("to do: ", todo)), "\n"), "nothing")
}

func describeJudgement(steps []Step, step Step, obs *cluster.Observation) string {
	d := Judge(step, obs)
	line := strings.TrimSpace(fmt.Sprintf("%s %s", d.Ruling, d.Note))
	if d.Refusal != nil {
		line = fmt.Sprintf("refused %s: %v", d.Refusal.Code, d.Refusal)
	}
	place := "no place to resume"
	if first, refusal := Resume(steps, obs); refusal == nil {
		place = fmt.Sprintf("resumes at %d", first+1)
	}
	return fmt.Sprintf("%s%s\n%s; %s", line, map[Patience]string{Brief: " (may clear)", Starting: " (wait for the start)"}[d.Patience],
		place, cmp.Or(Confirm(step, obs), "confirmed"))
}

func prefixed(prefix string, items []string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = prefix + item
	}
	return lines
}
