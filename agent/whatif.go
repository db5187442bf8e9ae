package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// Fate is what becomes of a cluster when some of its hosts go down.
type Fate string

// The fates.
const (
	KeepsQuorum Fate = "keeps-quorum"
	// LosesQuorum includes a cluster that has none now.
	LosesQuorum Fate = "loses-quorum"
	// FateUnknown: it hangs on members that could not be seen.
	FateUnknown Fate = "unknown"
)

// WhatIf says which clusters would lose quorum if some hosts went down.
type WhatIf struct {
	Header
	// Clusters are those with a host that goes down.
	Clusters []ClusterFate `json:"clusters"`
	// Batches, if asked for, are the fewest groups in which those hosts can be
	// rebooted. Each must be healthy again before the next begins.
	Batches [][]BatchHost `json:"batches,omitempty"`
	// Unsafe are the hosts that fit in no batch: their cluster cannot spare them,
	// or they must not be restarted as they are.
	Unsafe []BatchHost `json:"unsafe,omitempty"`
}

// ClusterFate is one cluster in a WhatIf. Its numbers are nil where unknown.
type ClusterFate struct {
	Name cluster.Name     `json:"name"`
	Down []cluster.HostID `json:"down"`
	// Fate is for all of Down at once, or, with batches, for one batch at a time.
	Fate          Fate `json:"fate"`
	Voters        *int `json:"voters"`
	Quorum        *int `json:"quorum"`
	HealthyVoters *int `json:"healthyVoters"`
	// HealthyAfter counts the healthy voters that are not in Down.
	HealthyAfter *int `json:"healthyAfter"`
}

// BatchHost is a host in a reboot batch.
type BatchHost struct {
	Cluster  cluster.Name   `json:"cluster"`
	Host     cluster.HostID `json:"host"`
	Hostname string         `json:"hostname"`
	// Finding is set if that keeps the host out of every batch.
	Finding plan.Code `json:"finding,omitempty"`
}

// NewWhatIf takes each of down as a host's address or hostname or, if it has
// =, ! or ( in it, as a label selector. It is an error if one matches no host.
// With none, every host is meant.
func NewWhatIf(audit *Audit, down []string, batches bool) (*WhatIf, error) {
	tests, used := make([]hostTest, len(down)), make([]bool, len(down))
	for i, text := range down {
		var err error
		tests[i], err = parseHostTest(text)
		if err != nil {
			return nil, err
		}
	}
	// A machine goes down under all of its entries, whichever of them was named.
	chosen := map[machine]bool{}
	for _, c := range audit.Clusters {
		for _, h := range c.Hosts {
			for i, test := range tests {
				if test(c, h) {
					chosen[machineOf(c, h)], used[i] = true, true
				}
			}
		}
	}
	if i := slices.Index(used, false); i >= 0 {
		return nil, fmt.Errorf("%q matches no controller that was seen; `muster inventory` lists addresses and labels", down[i])
	}
	w := &WhatIf{Header: header(KindWhatIf), Clusters: []ClusterFate{}}
	reboots := rebootList{byMachine: map[machine]*reboot{}}
	for _, c := range audit.Clusters {
		hosts := slices.DeleteFunc(slices.Clone(c.Hosts), func(h plays.HostReport) bool {
			return h.SameAs != "" || len(down) > 0 && !chosen[machineOf(c, h)]
		})
		if len(hosts) > 0 {
			fate, votes, spare := fateOf(c, hosts, batches)
			w.Clusters = append(w.Clusters, fate)
			reboots.add(c, fate.Fate, hosts, votes, spare)
		}
	}
	if batches {
		w.Batches, w.Unsafe = reboots.schedule()
	}
	return w, nil
}

// A machine is known by its instance or, without one, by its first entry in a cluster.
type machine struct {
	instance cluster.Instance
	cluster  cluster.Name
	host     cluster.HostID
}

func machineOf(c plays.Diagnosis, h plays.HostReport) machine {
	if h.Instance != "" {
		return machine{instance: h.Instance}
	}
	return machine{cluster: c.Name, host: cmp.Or(h.SameAs, h.ID)}
}

type hostTest func(plays.Diagnosis, plays.HostReport) bool

func parseHostTest(text string) (hostTest, error) {
	if !strings.ContainsAny(text, "=!(") {
		return func(_ plays.Diagnosis, h plays.HostReport) bool {
			return slices.ContainsFunc([]string{string(h.ID), h.Address, h.Hostname}, func(name string) bool {
				return name != "" && strings.EqualFold(name, text)
			})
		}, nil
	}
	match, err := inventory.Selection{Labels: text}.Compile()
	return func(c plays.Diagnosis, h plays.HostReport) bool { return match(string(c.Name), c.Labels, h.Labels) }, err
}

// fateOf also returns the hosts among down that have a healthy vote, and how many
// votes the cluster can spare at once.
func fateOf(c plays.Diagnosis, down []plays.HostReport, batches bool) (fate ClusterFate, votes []cluster.HostID, spare int) {
	fate = ClusterFate{Name: c.Name, Voters: c.Voters, Quorum: c.Quorum, HealthyVoters: c.HealthyVoters, Fate: FateUnknown}
	for _, h := range down {
		fate.Down = append(fate.Down, h.ID)
	}
	var now cluster.Tally
	var doubtful, doubtfulLeft int
	for _, m := range c.Members {
		isDown := slices.Contains(fate.Down, m.Host)
		switch {
		case m.Learner:
			continue
		case m.Health == cluster.Healthy && isDown:
			now.Healthy++
			votes = append(votes, m.Host)
		case m.Health == cluster.Healthy:
			now.Healthy++
		case m.Health == cluster.HealthUnknown && isDown:
			doubtful++
		case m.Health == cluster.HealthUnknown:
			doubtful++
			doubtfulLeft++
		}
		now.Voters++
	}
	// A batch takes at least one vote, if any is to go at all.
	lost := len(votes)
	if batches {
		lost = min(lost, 1)
		doubtfulLeft = doubtful
	}
	switch {
	case now.Voters == 0 && c.Complete && c.Distribution != cluster.NoDistribution:
		// On kine and on an external etcd, the cluster is up for as long as one controller is.
		fate.Fate = LosesQuorum
		if oneStaysUp(c, fate.Down, batches) {
			fate.Fate = KeepsQuorum
		}
	case now.Voters == 0:
	case now.Margin() >= lost:
		fate.Fate = KeepsQuorum
	case now.Margin()+doubtfulLeft < lost:
		fate.Fate = LosesQuorum
	}
	if now.Voters > 0 {
		fate.HealthyAfter = new(now.Healthy - len(votes))
	}
	return fate, votes, now.Margin()
}

// oneStaysUp is for controllers without a member. A batch takes one of them at a time.
func oneStaysUp(c plays.Diagnosis, down []cluster.HostID, batches bool) bool {
	var up, going int
	for _, h := range c.Hosts {
		isDown := func(f plan.Finding) bool { return f.Code == plan.ControllerDown && f.Host == h.ID }
		if h.Worker || h.SameAs != "" || slices.ContainsFunc(c.Findings, isDown) {
			continue
		}
		if up++; slices.Contains(down, h.ID) && (!batches || going == 0) {
			going++
		}
	}
	return going == 0 || up > going
}

// Count is the number of clusters with that fate.
func (w *WhatIf) Count(fate Fate) int {
	return len(slices.DeleteFunc(slices.Clone(w.Clusters), func(c ClusterFate) bool { return c.Fate != fate }))
}
