package agent

import (
	"slices"

	"muster/cluster"
	"muster/plays"
)

// A reboot is one machine that is to go down, however often it is listed.
type reboot struct {
	BatchHost
	unsafe bool
	// votesIn has an entry for each cluster in which the machine has a healthy vote.
	votesIn []*allowance
}

// An allowance counts, batch by batch, the votes that a cluster gives up.
type allowance struct {
	spare int
	taken map[int]int
}

type rebootList struct {
	inOrder   []*reboot
	byMachine map[machine]*reboot
}

func (l *rebootList) add(c plays.Diagnosis, fate Fate, hosts []plays.HostReport, votes []cluster.HostID, spare int) {
	allowed := &allowance{spare: spare, taken: map[int]int{}}
	for _, h := range hosts {
		r := l.byMachine[machineOf(c, h)]
		if r == nil {
			r = &reboot{BatchHost: BatchHost{Cluster: c.Name, Host: h.ID, Hostname: h.Hostname}}
			l.byMachine[machineOf(c, h)] = r
			l.inOrder = append(l.inOrder, r)
		}
		if fate != KeepsQuorum {
			r.unsafe = true
		} else if code := c.ForbidsReboot(h.ID); code != "" {
			r.unsafe = true
			r.Finding = code
		}
		if slices.Contains(votes, h.ID) {
			r.votesIn = append(r.votesIn, allowed)
		}
	}
}

// schedule puts each machine into the first batch in which all of its clusters
// can spare it. Unless clusters share machines, no schedule has fewer batches.
func (l *rebootList) schedule() (batches [][]BatchHost, unsafe []BatchHost) {
	for _, r := range l.inOrder {
		if r.unsafe {
			unsafe = append(unsafe, r.BatchHost)
			continue
		}
		batch := 0
		for slices.ContainsFunc(r.votesIn, func(a *allowance) bool { return a.taken[batch] >= a.spare }) {
			batch++
		}
		for _, a := range r.votesIn {
			a.taken[batch]++
		}
		if batch == len(batches) {
			batches = append(batches, nil)
		}
		batches[batch] = append(batches[batch], r.BatchHost)
	}
	return batches, unsafe
}
