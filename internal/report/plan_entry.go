package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
)

// An entry is the part of a plan for one cluster, or for many that have the same steps.
type entry struct {
	Title, Subtitle string
	Steps           []stepView
	// Clusters is set in an entry for many clusters. It has a line for each, which names its hosts.
	Clusters []string
	// Hidden are the commands that no step shows, each after a comment that says where it runs.
	Hidden []string

	Refusals              []plan.Refusal
	Gaps, Notes, LeftToDo []string
}

type stepView struct {
	ID                   plan.StepID
	Action, Host, Reason string
	Command              string
	Voters, Quorum       string
	Tolerance            string
	Warnings             []string
	Path                 string
	Diff                 []string
}

func entriesOf(p *agent.Plan, commands bool) (entries []entry) {
	eventful := slices.DeleteFunc(slices.Clone(p.Clusters), func(c plan.ClusterPlan) bool {
		return len(c.Steps)+len(c.Refusals)+len(c.Notes)+len(c.Gaps) == 0
	})
	for _, group := range groupAlike(eventful) {
		// With --commands no clusters are grouped, since a command names its own cluster's hosts and members.
		if len(group) >= fewestAlike && !commands {
			entries = append(entries, entryForMany(group))
			continue
		}
		for _, c := range group {
			entries = append(entries, entryFor(c, commands))
		}
	}
	return entries
}

func entryFor(c plan.ClusterPlan, commands bool) entry {
	e := entry{
		Title: string(c.Name), Subtitle: describeIdentity(c.Identity),
		Refusals: c.Refusals, Gaps: c.Gaps, Notes: c.Notes, LeftToDo: c.LeftToDo,
	}
	hosts := hostsOf(c)
	for _, step := range c.Steps {
		view := viewStep(step)
		view.Host = describePlannedHost(hosts[indexOfHost(hosts, step.Host)])
		if !commands && callsAnAPI(step.Command) {
			view.Command = ""
			e.Hidden = append(e.Hidden, commandLines(c, step)...)
		}
		e.Steps = append(e.Steps, view)
	}
	return e
}

func viewStep(step plan.Step) stepView {
	view := stepView{
		ID: step.ID, Action: strings.TrimSpace(string(step.Action) + " " + subjectOf(step)), Reason: reasonOf(step), Command: step.Command,
		Voters: change(step.VotersBefore, step.VotersAfter), Quorum: change(step.QuorumBefore, step.QuorumAfter),
		Tolerance: describeTolerance(toleranceOf(step)), Warnings: warningsOf(step), Path: step.Path, Diff: step.Diff,
	}
	if step.Rebuild != nil && step.Outage {
		// Until the new cluster starts, the old one's figures mean nothing.
		view.Voters, view.Quorum = "none", "none"
		if step.Irreversible {
			view.Voters, view.Quorum = "0 -> 1", "0 -> 1"
		}
	}
	return view
}

// callsAnAPI picks the curl commands, which are hidden by default because they are long with the paths of certificates.
func callsAnAPI(command string) bool { return strings.Contains(command, "curl ") }

func commandLines(c plan.ClusterPlan, step plan.Step) []string {
	return []string{fmt.Sprintf("# %s, step %d, as root on %s", c.Name, step.ID, step.Host), step.Command}
}

// hostsOf puts first the hosts that steps run on, in the order of their first steps.
// If the plan has no Hosts, only their addresses are known.
func hostsOf(c plan.ClusterPlan) (hosts []plan.PlannedHost) {
	for _, step := range c.Steps {
		if indexOfHost(hosts, step.Host) < 0 {
			hosts = append(hosts, plan.PlannedHost{ID: step.Host})
		}
	}
	for _, h := range c.Hosts {
		if i := indexOfHost(hosts, h.ID); i >= 0 {
			hosts[i] = h
		} else {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func indexOfHost(hosts []plan.PlannedHost, id cluster.HostID) int {
	return slices.IndexFunc(hosts, func(h plan.PlannedHost) bool { return h.ID == id })
}

func describePlannedHost(h plan.PlannedHost) string {
	if h.Hostname == "" || h.Hostname == string(h.ID) {
		return string(h.ID)
	}
	return fmt.Sprintf("%s (%s)", h.ID, h.Hostname)
}

func describeIdentity(id cluster.Identity) string {
	if id.CA == "" {
		return "no etcd seen"
	}
	return fmt.Sprintf("etcd CA %.12s, cluster ID %s", id.CA, cmp.Or(id.ClusterID, "unknown"))
}

func change(before, after int) string {
	if before == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%d -> %d", before, after)
}

// toleranceOf allows for a stored step that marks an outage and has no Tolerates.
func toleranceOf(step plan.Step) *int {
	if step.Outage {
		return new(-1)
	}
	return step.Tolerates
}

// describeTolerance completes a sentence that begins with "the cluster".
func describeTolerance(failures *int) string {
	switch {
	case failures == nil:
		return "has an unknown tolerance"
	case *failures < 0:
		return "has no quorum"
	}
	return tolerance(*failures).phrase()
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
		return "also after a failure: " + reason
	case plan.OnFailure:
		return "only after a failure: " + reason
	default:
		return reason
	}
}

// warningsOf gives what a reviewer must not miss.
func warningsOf(step plan.Step) []string {
	var warnings []string
	if step.Outage {
		warnings = append(warnings, "OUTAGE: there is no quorum while this step runs.")
	}
	if step.Reboot {
		warnings = append(warnings, "REBOOT: the node may be drained and rebooted.")
	}
	if step.Irreversible {
		warnings = append(warnings, "FINAL: this step cannot be undone.")
	}
	return warnings
}
