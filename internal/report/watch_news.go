package report

import (
	"fmt"
	"slices"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// WatchNews turns the rounds of a watch into lines for a chat, and reports each change once. The zero value is ready to use.
type WatchNews struct {
	told         map[cluster.Name]*told
	badInventory bool
	badBackups   bool
}

// told is what has been reported of a cluster so far.
type told struct {
	findings []plan.Finding
	givenUp  []cluster.HostID
	// failure is the outcome of the last repair, if that failed. A retry that fails the same way is not reported again.
	failure string
}

// Of gives the lines for a round, and none if all is as it was.
func (n *WatchNews) Of(round agent.Round) []string {
	if round.Repair != nil {
		c := round.Repair.Clusters[0]
		return n.toldOf(c.Name).repair(c)
	}
	lines := append(n.inventory(round), n.backups(round)...)
	for _, c := range worstFirst(round.Audit) {
		t := n.toldOf(c.Name)
		lines = slices.Concat(t.newlyGivenUp(c, round.GivenUpOn[c.Name]), lines, t.changes(c))
	}
	return lines
}

func (n *WatchNews) toldOf(name cluster.Name) *told {
	if n.told == nil {
		n.told = map[cluster.Name]*told{}
	}
	if n.told[name] == nil {
		n.told[name] = &told{}
	}
	return n.told[name]
}

func (n *WatchNews) inventory(round agent.Round) (lines []string) {
	switch bad := round.LoadError != nil; {
	case bad && !n.badInventory:
		// The error may quote the file, and so stays in the log.
		lines = append(lines, "The inventory cannot be read, and the last good one is in use. The log says why.")
	case !bad && n.badInventory:
		lines = append(lines, "The inventory can be read again.")
	}
	n.badInventory = round.LoadError != nil
	for _, name := range round.Lost {
		delete(n.told, name)
	}
	if len(round.Lost) > 0 {
		lines = append(lines, fmt.Sprintf("No longer watched, since the inventory has lost them: %s (%s)",
			Count(len(round.Lost), "cluster"), Some(round.Lost)))
	}
	return lines
}

func (n *WatchNews) backups(round agent.Round) (lines []string) {
	switch bad := round.BackupsError != nil; {
	case bad && !n.badBackups:
		lines = []string{"The backups cannot be read: " + round.BackupsError.Error()}
	case !bad && n.badBackups:
		lines = []string{"The backups can be read again."}
	}
	n.badBackups = round.BackupsError != nil
	return lines
}

// changes reports new and cured findings. A finding counts as cured only if the whole cluster was seen.
// Otherwise an unreachable host's findings would be reported as cured, and as new when it is back.
func (t *told) changes(c plays.Diagnosis) (lines []string) {
	for _, f := range c.Findings {
		i := slices.IndexFunc(t.findings, sameAs(f))
		if !f.Fails(plan.Warning) || i >= 0 && t.findings[i].Severity.Rank() >= f.Severity.Rank() {
			continue
		}
		t.findings = append(slices.DeleteFunc(t.findings, sameAs(f)), f)
		lines = append(lines, fmt.Sprintf("New in %s: %s: %s", c.Name, describeFinding(f), f.Message))
	}
	t.findings = slices.DeleteFunc(t.findings, func(f plan.Finding) bool {
		cured := c.Complete && !slices.ContainsFunc(c.Findings, sameAs(f))
		if cured {
			lines = append(lines, fmt.Sprintf("Cured in %s: %s", c.Name, describeFinding(f)))
		}
		return cured
	})
	if c.Complete && len(t.findings) == 0 {
		t.failure = ""
	}
	return lines
}

func sameAs(f plan.Finding) func(plan.Finding) bool {
	return func(g plan.Finding) bool { return f.Code == g.Code && f.Reason == g.Reason && f.Subject == g.Subject }
}

// newlyGivenUp reports the hosts that one restart did not cure. That is known only if the whole cluster was seen.
func (t *told) newlyGivenUp(c plays.Diagnosis, hosts []cluster.HostID) (lines []string) {
	if !c.Complete {
		return nil
	}
	for _, host := range hosts {
		if !slices.Contains(t.givenUp, host) {
			lines = append(lines, fmt.Sprintf("Given up in %s: one restart did not cure %s, and it gets no second one", c.Name, host))
		}
	}
	t.givenUp = hosts
	return lines
}

func (t *told) repair(c plan.ClusterResult) []string {
	failure := string(c.Outcome)
	for _, refusal := range c.Refusals {
		failure += " " + string(refusal.Code)
	}
	switch {
	case c.Outcome == plan.Applied:
		t.failure = ""
		return []string{fmt.Sprintf("Repaired %s: %s", c.Name, describeSteps(c.Steps))}
	case c.Outcome == plan.Unchanged, c.Outcome == plan.NotAttempted, c.Outcome != plan.Stopped && failure == t.failure:
		return nil
	}
	t.failure = failure
	return []string{"Could not repair " + describeOutcome(c)}
}
