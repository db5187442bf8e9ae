package etcd

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/plays/internal/view"
)

// startedLately returns the controller that was the last to start and read the setting.
// It returns nil if that start was too long ago for a change to be under way.
func startedLately(name string, running vote) (latest *cluster.Host) {
	for _, hosts := range running {
		for _, h := range hosts {
			if latest == nil || h.Shared.Age(name) < latest.Shared.Age(name) {
				latest = h
			}
		}
	}
	if latest == nil || latest.Shared.Age(name) >= stuckAfter {
		return nil
	}
	return latest
}

// isRolling reports whether all hosts have the same value on disk, and the last one to start has lately taken that value up.
func isRolling(name string, running, onDisk vote) bool {
	meant, _ := onDisk.winner(0)
	return len(onDisk) == 1 && slices.Contains(running[meant], startedLately(name, running))
}

// changedHostByHost gives the controller that a change has reached last, where a tool edits and restarts one before it edits the next.
// That is Ansible with `serial: 1`, and every change on kubeadm, whose kubelet restarts a pod as soon as its manifest is edited.
// It returns nil if the difference does not look like that.
//
//	Runs and on disk     Started
//	b b a                5 min, 1 min, 9 days     h2: the change from a to b has got that far.
//	b b a                5 min, 2 days, 1 day     nil: h3 started after h2 and kept a, so h1 has merely restarted.
func changedHostByHost(name string, running, onDisk vote) *cluster.Host {
	latest := startedLately(name, running)
	if latest == nil || len(running) != 2 || view.APIFails(latest) && !view.APIIsNew(latest) {
		return nil
	}
	for value := range onDisk {
		if running[value] == nil {
			return nil
		}
	}
	meant := latest.Shared.Setting(name).Running
	var began time.Duration
	for _, h := range running[meant] {
		if !slices.Contains(onDisk[meant], h) {
			return nil
		}
		began = max(began, h.Shared.Age(name))
	}
	startedSince := func(h *cluster.Host) bool { return h.Shared.Age(name) <= began }
	for value, waiting := range running {
		if value != meant && slices.ContainsFunc(waiting, startedSince) {
			return nil
		}
	}
	return latest
}
