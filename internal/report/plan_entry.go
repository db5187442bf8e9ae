package report

import (
	"cmp"
	"fmt"
	"slices"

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
	// Hidden are the commands that no line shows, each after a comment that says where it runs.
	Hidden []string

	Refusals              []plan.Refusal
	Gaps, Notes, LeftToDo []string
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
		Title: string(c.Name), Subtitle: describeIdentity(c),
		Refusals: c.Refusals, Gaps: describeGaps(c.Gaps, c.GapsIgnored), Notes: c.Notes, LeftToDo: c.LeftToDo,
	}
	if commands {
		e.Steps = fullSteps(c)
		return e
	}
	e.Steps = briefSteps(c)
	for _, step := range c.Steps {
		shows := func(view stepView) bool { return slices.Contains(view.IDs, step.ID) && view.Command == step.Command }
		if !slices.ContainsFunc(e.Steps, shows) {
			e.Hidden = append(e.Hidden, commandLines(c, step)...)
		}
	}
	return e
}

func commandLines(c plan.ClusterPlan, step plan.Step) []string {
	comment := fmt.Sprintf("# %s, step %d, as root on %s", c.Name, step.ID, step.Host)
	if step.When == plan.OnFailure {
		comment += ", " + reasonOf(step)
	}
	return []string{comment, step.Command}
}

// hostsOf puts first the hosts that steps run on, in the order of their first steps.
// If the plan has no Hosts, only their addresses are known.
func hostsOf(c plan.ClusterPlan) (hosts []plan.PlannedHost) {
	for _, step := range c.Steps {
		for _, id := range step.Hosts() {
			if indexOfHost(hosts, id) < 0 {
				hosts = append(hosts, plan.PlannedHost{ID: id})
			}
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

func describeIdentity(c plan.ClusterPlan) string {
	switch id := c.Identity; {
	case c.Unreachable:
		return "unreachable"
	case id.CA == "":
		return "no etcd seen"
	case c.Memberless:
		return fmt.Sprintf("CA %.12s, no etcd of its own", id.CA)
	default:
		return fmt.Sprintf("etcd CA %.12s, cluster ID %s", id.CA, cmp.Or(id.ClusterID, "unknown"))
	}
}
