package report

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
)

// A stepView is one line of a plan. It stands for one step, or for several that do the same.
type stepView struct {
	IDs                  []plan.StepID
	Action, Host, Reason string
	Command              string
	// Figures are the voters, the quorum and the tolerance, as far as they are shown.
	Figures  string
	Warnings []warning
	Path     string
	Diff     []string
}

// ID is the number of the step, or the range.
func (v stepView) ID() string { return plan.Ranges(v.IDs) }

// A warning is what a reviewer must not miss.
type warning struct{ Tag, Text string }

func (w warning) String() string { return w.Tag + ": " + w.Text }

func warningsOf(step plan.Step) (warnings []warning) {
	if step.Outage {
		warnings = append(warnings, warning{"OUTAGE", "there is no quorum while this step runs."})
	}
	if step.Reboot {
		warnings = append(warnings, warning{"REBOOT", "the node may be drained and rebooted."})
	}
	if step.Irreversible {
		warnings = append(warnings, warning{"FINAL", "this step cannot be undone."})
	}
	return warnings
}

// longestCommand is about two lines. It leaves out the calls to etcd's API, which are long with the paths of certificates.
const longestCommand = 140

// isInRebuild reports whether the step belongs to a recover or a restore, its joins included.
// Such a plan is long and is read under pressure, so it shows no commands unless asked.
func isInRebuild(step plan.Step) bool {
	return step.Rebuild != nil || step.Snapshot() != nil || step.Join != nil && step.Join.Recovering
}

// viewStep shows what the step changes, and its command if that is short.
func viewStep(step plan.Step) stepView {
	view := stepView{
		IDs: []plan.StepID{step.ID}, Action: strings.TrimSpace(string(step.Action) + " " + subjectOf(step)), Reason: reasonOf(step),
		Warnings: warningsOf(step), Path: step.Path, Diff: step.Diff,
	}
	if command, _ := cutComment(" " + step.Command); len(command) <= longestCommand && !isInRebuild(step) {
		view.Command = strings.TrimSpace(command)
	}
	// Until a new cluster starts, the old one's figures mean nothing.
	if step.VotersBefore != step.VotersAfter && step.Kind() != plan.RebuildStep {
		view.Figures = fmt.Sprintf("voters %d -> %d", step.VotersBefore, step.VotersAfter)
	}
	return view
}

func fullSteps(c plan.ClusterPlan) (views []stepView) {
	hosts := hostsOf(c)
	for _, step := range c.Steps {
		view := viewStep(step)
		view.Host = hostsIn(step, func(id cluster.HostID) string { return describePlannedHost(hosts[indexOfHost(hosts, id)]) })
		view.Command = step.Command
		view.Figures = allFigures(step)
		views = append(views, view)
	}
	return views
}

// hostsIn lists the hosts that a step works on, or the first of many.
func hostsIn(step plan.Step, name func(cluster.HostID) string) string {
	var names []string
	for _, id := range step.Hosts() {
		names = append(names, name(id))
	}
	return Some(names)
}

func allFigures(step plan.Step) string {
	if step.VotersBefore == 0 || step.Kind() == plan.RebuildStep && step.Outage {
		return ""
	}
	figures := fmt.Sprintf("voters %d -> %d, quorum %d -> %d", step.VotersBefore, step.VotersAfter, step.QuorumBefore, step.QuorumAfter)
	switch failures := toleranceOf(step); {
	case failures == nil:
		return figures
	case *failures < 0:
		return figures + "; meanwhile the cluster has no quorum"
	default:
		return figures + "; meanwhile the cluster " + tolerance(*failures).phrase()
	}
}

// usualSteps leaves out those that are taken only after a failure.
func usualSteps(c plan.ClusterPlan) []plan.Step {
	return slices.DeleteFunc(slices.Clone(c.Steps), func(step plan.Step) bool { return step.When == plan.OnFailure })
}

// briefSteps gives one line to the steps that do the same on several hosts, and one to a join that is like the one before.
func briefSteps(c plan.ClusterPlan) (views []stepView) {
	names := shortNames(hostsOf(c))
	var lastJoin []plan.Step
	for steps := usualSteps(c); len(steps) > 0; {
		if own := leadingJoin(steps); len(own) > 0 && own[0].Join.Host != joinerOf(lastJoin) {
			if slices.EqualFunc(own, lastJoin, sameInJoin) {
				views = append(views, viewRepeat(own, lastJoin, names[own[0].Join.Host]))
				steps = steps[len(own):]
				continue
			}
			lastJoin = own
		}
		view := viewStep(steps[0])
		view.Host = hostsIn(steps[0], func(id cluster.HostID) string { return names[id] })
		steps = steps[1:]
		if last := len(views) - 1; last >= 0 && doesTheSame(views[last], view) {
			views[last].IDs = append(views[last].IDs, view.IDs...)
			views[last].Host += ", " + view.Host
		} else {
			views = append(views, view)
		}
	}
	return views
}

// shortNames calls a host by its name, unless another has that name too. The summary has both name and address.
func shortNames(hosts []plan.PlannedHost) map[cluster.HostID]string {
	names := map[cluster.HostID]string{}
	for _, h := range hosts {
		namesake := func(other plan.PlannedHost) bool {
			return other.ID != h.ID && strings.EqualFold(other.Hostname, h.Hostname)
		}
		if names[h.ID] = h.Hostname; h.Hostname == "" || slices.ContainsFunc(hosts, namesake) {
			names[h.ID] = string(h.ID)
		}
	}
	return names
}

func doesTheSame(a, b stepView) bool {
	a.IDs, a.Host = b.IDs, b.Host
	return a.Figures == "" && reflect.DeepEqual(a, b)
}

func joinerOf(steps []plan.Step) cluster.HostID {
	if len(steps) == 0 || steps[0].Join == nil {
		return ""
	}
	return steps[0].Join.Host
}

// leadingJoin returns the steps at the start that belong to one host's join.
func leadingJoin(steps []plan.Step) []plan.Step {
	n := 0
	for joinerOf(steps[n:]) != "" && joinerOf(steps[n:]) == joinerOf(steps) {
		n++
	}
	return steps[:n]
}

// sameInJoin lets the figures and an outage differ, since the line for the repeat gives its own.
func sameInJoin(a, b plan.Step) bool {
	viewA, viewB := viewStep(a), viewStep(b)
	onJoiner := a.Host == a.Join.Host && b.Host == b.Join.Host
	return (onJoiner || a.Host == b.Host) && viewA.Action == viewB.Action && viewA.Reason == viewB.Reason &&
		viewA.Command == viewB.Command && slices.Equal(a.Diff, b.Diff)
}

func viewRepeat(steps, earlier []plan.Step, host string) stepView {
	first, last := steps[0], steps[len(steps)-1]
	view := stepView{
		Action: fmt.Sprintf("the same as %d-%d", earlier[0].ID, earlier[len(earlier)-1].ID), Host: host,
		Figures: fmt.Sprintf("voters %d -> %d", first.VotersBefore, last.VotersAfter),
	}
	for _, step := range steps {
		view.IDs = append(view.IDs, step.ID)
		for _, w := range warningsOf(step) {
			if !slices.Contains(view.Warnings, w) {
				view.Warnings = append(view.Warnings, w)
			}
		}
	}
	return view
}

// toleranceOf is -1 during an outage, even if the stored step has no Tolerates. It is nil if unknown.
func toleranceOf(step plan.Step) *int {
	if step.Outage {
		return new(-1)
	}
	return step.Tolerates
}

// subjectOf names the resource or member that a step acts on. It reads the same fields as apply does, and not the step's text.
func subjectOf(step plan.Step) string {
	switch {
	case step.Resource.Kind != "":
		return step.Resource.String()
	case step.Action == plan.ActionRemoveMember:
		return step.MemberID.String()
	}
	return ""
}

func reasonOf(step plan.Step) string {
	reason := step.Reason
	if step.Finding != "" {
		reason += " (" + string(step.Finding) + ")"
	}
	switch step.When {
	case plan.Always:
		return reason + ", also after a failure"
	case plan.OnFailure:
		return "only after a failure: " + reason
	default:
		return reason
	}
}
