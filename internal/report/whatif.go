package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"muster/agent"
	"muster/internal/plan"
)

// WhatIf writes what would become of the fleet.
func WhatIf(w io.Writer, whatIf *agent.WhatIf, format Format) error {
	if format == JSON {
		return writeJSON(w, whatIf)
	}
	p := newPage(w)
	rows := [][]string{{"CLUSTER", "FATE", "HEALTHY", "NEEDED", "DOWN"}}
	for _, fate := range []agent.Fate{agent.LosesQuorum, agent.FateUnknown} {
		for _, c := range whatIf.Clusters {
			if c.Fate != fate {
				continue
			}
			healthy := cmp.Or(numberOrEmpty(c.HealthyVoters), "?")
			if len(whatIf.Unsafe) == 0 {
				healthy += " -> " + cmp.Or(numberOrEmpty(c.HealthyAfter), "?")
			}
			said := string(fate)
			if fate == agent.LosesQuorum && c.HealthyVoters != nil && c.Quorum != nil && *c.HealthyVoters < *c.Quorum {
				said = "has no quorum now"
			}
			rows = append(rows, []string{string(c.Name), said, healthy, cmp.Or(numberOrEmpty(c.Quorum), "?"), join(c.Down)})
		}
	}
	if len(rows) > 1 {
		p.table(0, rows)
	}
	for i, batch := range whatIf.Batches {
		p.batch(fmt.Sprintf("Batch %d", i+1), batch)
	}
	byFinding := map[plan.Code][]agent.BatchHost{}
	for _, h := range whatIf.Unsafe {
		byFinding[h.Finding] = append(byFinding[h.Finding], h)
	}
	for _, code := range slices.Sorted(maps.Keys(byFinding)) {
		if code == "" {
			p.batch("In no batch, because their cluster cannot spare them", byFinding[code])
		} else {
			p.batch(fmt.Sprintf("In no batch until %s is cured", code), byFinding[code])
		}
	}
	p.gap()
	p.say(0, strong, "%s affected: %d would have no quorum, %d would keep it, %d unknown.", Count(len(whatIf.Clusters), "cluster"),
		whatIf.Count(agent.LosesQuorum), whatIf.Count(agent.KeepsQuorum), whatIf.Count(agent.FateUnknown))
	if len(whatIf.Batches) > 1 {
		p.say(0, normal, "Audit between batches: each must be healthy again before the next begins.")
	}
	return p.flush()
}

func (p *page) batch(title string, hosts []agent.BatchHost) {
	p.gap()
	p.say(0, strong, "%s: %s", title, Count(len(hosts), "host"))
	rows := [][]string{{"HOST", "HOSTNAME", "CLUSTER"}}
	for _, h := range hosts {
		rows = append(rows, []string{string(h.Host), h.Hostname, string(h.Cluster)})
	}
	p.table(2, rows)
}
