package plays

import (
	"fmt"
	"testing"
	"time"

	"muster/cluster"
)

// happenBeforeUpgrade applies an event about what only an audit with a target reads. Those about a worker mean the latest.
func (w *world) happenBeforeUpgrade(t *testing.T, words []string) bool {
	t.Helper()
	facts := &w.upgrade
	worker := func() *cluster.Host { return &facts.Workers[len(facts.Workers)-1] }
	event, ok := map[string]func(){
		"list-worker": func() {
			name := fmt.Sprint("w", len(facts.Workers)+1)
			facts.Workers = append(facts.Workers, cluster.Host{
				ID: cluster.HostID(name), Hostname: name, Worker: true, Distribution: cluster.K0s, Vitals: cluster.Vitals{Time: time.Unix(1, 0)},
				K0s: cluster.Controller{
					Workloads: true, DiskVersion: words[1], Kubelet: cluster.Kubelet{Cgroups: number(t, words[2]), Profile: "old"},
				},
			})
			facts.Nodes++
		},
		"worker-drop-in":     func() { worker().K0s.Kubelet.OldDropIns = []string{words[1] + " has version = 2"} },
		"worker-flag":        func() { worker().K0s.Flags = map[cluster.Component][]string{cluster.KubeletComponent: {words[1], "v"}} },
		"worker-gate":        func() { worker().K0s.FeatureGates = words[1:2] },
		"worker-unreachable": func() { worker().Failure = &cluster.Failure{Cause: cluster.CauseTimeout, Message: "no luck"} },
		"other-nodes": func() {
			facts.Nodes += number(t, words[1])
			facts.OldestNode = cluster.NodeVersion{Name: "far", Version: words[2]}
		},
		"requests": func() {
			facts.Deprecated = append(facts.Deprecated, cluster.DeprecatedAPI{Resource: words[1], RemovedIn: words[2], Requests: 7})
		},
		"read-setups":          func() { w.setupsRead = true },
		"metrics-fail":         func() { facts.Problem = "on h1, forbidden" },
		"saved-without-target": func() { w.savedWithoutTarget = true },
	}[words[0]]
	if ok {
		event()
	}
	return ok
}
