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
	"time"

	"github.com/cockroachdb/datadriven"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// TestScenarios reads testdata/*.txt. Each case is a command, the events that
// happen before it, and what comes out:
//
//	audit [commands] [voters=N] [version=V] [target=V+V...] [accept=CODE] [cert-warning=Nd]
//	plan play=P [member=ID|host=H|finding=F] [then=ID] [hostname=N]
//	     [allow-outage] [allow-removal] [allow-reboot] [while-down] [older-than=SPAN]
//	     [commands|quietly|notes|review] [voters=N] [version=V]
//	dry-run
//	judge step=N [action=A] [host=H] [member=ID] [path=P] [kind=K] [name=N] [peer=ADDRESS] [copy=N] [as-last]
//
// For upgrade and rollback, binary=ARCH+ARCH stands for one file of each architecture.
// world_recovery_test.go has the arguments for recover, restore and backups.
// judge takes the last plan's step, edited as its arguments say, to the world as it is now.
// With as-last, the step expects the membership that the world has, as if all steps before it had been taken.
//
// With voters=N, the case starts from a healthy cluster of hosts h1..hN, named
// cp-1..cp-N, with IDs a1..aN. Without, it goes on from the case before.
// Run with -rewrite to take new output, and read the diff.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var w *world
		var p plan.ClusterPlan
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
			certWarning := span(t, cmp.Or(args["cert-warning"], "0"))
			defer func() {
				if !reflect.DeepEqual(obs, w.observe()) {
					t.Errorf("%s: the observation was changed", d.Pos)
				}
			}()
			switch d.Cmd {
			case "audit":
				criteria := Criteria{Targets: targets(t, args["target"]), Accepted: []plan.Code{plan.Code(args["accept"])}, CertWarning: certWarning}
				criteria.Backups = backupsOf(t, args["backups"])
				return describeDiagnosis(criteria.Diagnose(obs), args["commands"] != "")
			case "plan":
				requests := []plan.Request{w.requestOf(t, args)}
				if second, err := cluster.ParseMemberID(args["then"]); err == nil {
					requests = append(requests, plan.Request{Play: requests[0].Play, Member: second})
				}
				p = PlanCluster(obs, requests...)
				if foreseen := Foresee(p.Steps, obs); len(foreseen) > 0 && foreseen[len(foreseen)-1].Refusal != nil {
					t.Errorf("%s: a dry run of the fresh plan ends at step %d: %v", d.Pos, len(foreseen), foreseen[len(foreseen)-1].Refusal)
				}
				if args["review"] != "" {
					return describeReview(p)
				}
				if args["quietly"] != "" {
					return view.Count(len(p.Steps), "step")
				}
				if args["notes"] != "" {
					return describePlan(plan.ClusterPlan{Refusals: p.Refusals, Notes: p.Notes}, false)
				}
				return describePlan(p, args["commands"] != "")
			case "dry-run":
				return describeForesight(p.Steps, obs)
			default:
				step := Rebase(p.Steps, number(t, args["step"])-1, obs)
				if args["as-last"] != "" {
					step.Before = MembershipOf(obs).Identity
				}
				return describeJudgement(p.Steps, forge(step, args), obs)
			}
		})
	})
}

// requestOf takes each flag of a play as an argument of the same name, and stands in for the agent's lookups.
func (w *world) requestOf(t *testing.T, args map[string]string) plan.Request {
	t.Helper()
	r := plan.Request{Play: plan.Play(args["play"]), Settle: 5 * time.Minute}
	for _, flag := range plan.Flags() {
		for _, value := range strings.Fields(strings.ReplaceAll(args[flag.Name], "+", " ")) {
			if flag.Value == "" {
				value = "true"
			}
			if err := flag.Set(&r, value); err != nil {
				t.Fatalf("%s: %v", flag, err)
			}
		}
	}
	r.Member, _ = cluster.ParseMemberID(r.MemberArg)
	r.Host, r.Snapshot = cluster.HostID(r.HostArg), w.snapshotOf(t, args)
	if r.ProgramArg != "" {
		r.Program = &plan.Program{Name: "patch.sh"}
	}
	for _, arch := range r.BinaryArgs {
		r.Binaries = append(r.Binaries, op.Asset{Name: "k0s-" + arch, SHA256: "of-" + arch, Arch: arch})
	}
	r.Accepted = map[cluster.Name][]plan.Code{"edge": {plan.Code(args["accept"])}}
	r.MemberArg, r.HostArg, r.SnapshotArg, r.ProgramArg = args["survivor"], "", "", ""
	return r
}

// forge edits a step as someone might who then works the digest out again.
func forge(step plan.Step, args map[string]string) plan.Step {
	step.Action, step.Host = cmp.Or(plan.Action(args["action"]), step.Action), cmp.Or(cluster.HostID(args["host"]), step.Host)
	step.Path, step.Resource.Name = cmp.Or(args["path"], step.Path), cmp.Or(args["name"], step.Resource.Name)
	step.Resource.Kind = cmp.Or(cluster.Kind(args["kind"]), step.Resource.Kind)
	if id, err := cluster.ParseMemberID(args["member"]); err == nil {
		step.MemberID = id
	}
	step.PeerAddress = cmp.Or(args["peer"], step.PeerAddress)
	if name := args["copy"]; name != "" {
		step.Replacement = new(*step.Replacement)
		step.Replacement.NewMachine = name
	}
	return step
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
	for _, code := range []plan.RefusalCode{
		plan.RefusedQuorum, plan.RefusedOutage, plan.RefusedLastMember, plan.RefusedLeave, plan.RefusedNextStart, plan.RefusedVersionSkew, plan.RefusedNoCure, plan.RefusedAlarm,
		plan.RefusedLiveMember, plan.RefusedUnseen, plan.RefusedSplit, plan.RefusedDrift, plan.RefusedFindingGone, plan.RefusedNeedsConsent, plan.RefusedWrongPlay,
		plan.RefusedReboot, plan.RefusedMachine, plan.RefusedManagement, plan.RefusedBusy, plan.RefusedName, plan.RefusedJoinBlocked,
		plan.RefusedNoRoom, plan.RefusedEtcdBug, plan.RefusedClock,
		plan.RefusedDataLoss, plan.RefusedSnapshotDamaged, plan.RefusedSnapshotKey, plan.RefusedSnapshotForeign, plan.RefusedSnapshotVersion,
		plan.RefusedSecrets, plan.RefusedUnhealthy, plan.RefusedNotMounted, plan.RefusedPeerPath,
		plan.RefusedNotReady, plan.RefusedBinary, plan.RefusedNoBackup,
	} {
		if !strings.Contains(all.String(), fmt.Sprintf("refused %s:", code)) {
			t.Errorf("no scenario is refused with %s", code)
		}
	}
}

func targets(t *testing.T, list string) (all []Target) {
	t.Helper()
	for text := range strings.FieldsSeq(strings.ReplaceAll(list, "+", " ")) {
		target, err := ParseTarget(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, target)
	}
	return all
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func describeDiagnosis(d Diagnosis, commands bool) string {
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
	lines := []string{strings.TrimSpace(fmt.Sprintf("healthy %s/%s tolerates %s %s", show(d.HealthyVoters),
		show(d.Voters), show(d.Tolerates), strings.Join(verdicts, " ")))}
	if d.Upgrade != "" {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("upgrade %s: %s", d.Upgrade, d.UpgradeNote), ": "))
	}
	for _, f := range d.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", f.Severity, f.Code, f.Subject, f.Message))
		if commands {
			lines = append(lines, "  "+cmp.Or(f.Command, f.Remedy))
		}
	}
	return strings.Join(slices.Concat(lines, prefixed("gap: ", d.Gaps), prefixed("not checked: ", d.NotChecked)), "\n")
}

func describePlan(p plan.ClusterPlan, commands bool) string {
	var lines []string
	for _, s := range p.Steps {
		line := fmt.Sprintf("%d %s on %s %s %s voters %d>%d %s", s.ID, s.Action, s.Host, s.Resource.Kind,
			s.Resource.Name, s.VotersBefore, s.VotersAfter, s.Finding)
		if line += " " + string(s.When); s.Outage {
			line += " OUTAGE"
		}
		if lines = append(lines, strings.Join(strings.Fields(line), " ")); commands && s.Command != "" {
			lines = append(lines, "  "+s.Command)
		}
		if commands && (s.Join != nil || s.Rebuild != nil) {
			lines = append(lines, prefixed("  ", s.Diff)...)
		}
	}
	if p.Unreachable {
		lines = append(lines, "unreachable")
	}
	var todo []string
	if commands {
		todo = p.LeftToDo
	}
	for _, r := range p.Refusals {
		lines = append(lines, fmt.Sprintf("refused %s: %v", r.Code, &r))
	}
	return cmp.Or(strings.Join(slices.Concat(lines, prefixed("note: ", p.Notes),
		prefixed("gap: ", p.Gaps), prefixed("to do: ", todo)), "\n"), "nothing")
}

func describeJudgement(steps []plan.Step, step plan.Step, obs *cluster.Observation) string {
	d := Judge(step, obs)
	line := strings.TrimSpace(fmt.Sprintf("%s %s", d.Ruling, d.Note))
	if d.Unfinished {
		line += " (still needed)"
	}
	var routes []op.Route
	switch o := d.Order.Op.(type) {
	case op.CheckJoin:
		routes = o.Routes
	case op.Join:
		routes = o.Routes
	}
	for _, route := range routes {
		if strings.HasSuffix(route.URL, ":9443") {
			line += fmt.Sprintf(" (%s tries %s)", route.From, route.URL)
		}
	}
	if d.Refusal != nil {
		line = fmt.Sprintf("refused %s: %v", d.Refusal.Code, d.Refusal)
	}
	if reason := Failed(step, obs); reason != "" {
		line += "\nfailed: " + reason
	}
	place := "no place to resume"
	if first, refusal := Resume(steps, obs); refusal == nil {
		place = fmt.Sprintf("resumes at %d", first+1)
	}
	return fmt.Sprintf("%s%s\n%s; %s", line, map[plan.Patience]string{plan.Brief: " (may clear)", plan.Starting: " (wait for the start)"}[d.Patience],
		place, cmp.Or(Confirm(step, obs), "confirmed"))
}

func prefixed(prefix string, items []string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = prefix + item
	}
	return lines
}
