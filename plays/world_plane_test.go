package plays

import (
	"fmt"
	"strings"
	"testing"

	"muster/cluster"
)

// happenToPlane applies an event about the control plane beyond etcd's membership.
func (n *node) happenToPlane(t *testing.T, verb, value string) bool {
	t.Helper()
	h := &n.host
	event, ok := map[string]func(){
		"unmount": func() {
			h.Unmounted = []cluster.Mount{{Point: "/k0s", ListedIn: "/etc/fstab", Manual: value == "noauto"}}
		},
		"api-fails": func() {
			h.Vitals.API, h.Vitals.Serving = cluster.NotReady, cluster.Serving{Failing: []string{value}, AgeSeconds: 3600}
		},
		"api-age":  func() { h.Vitals.Serving.AgeSeconds = number(t, value) },
		"stopping": func() { h.Service.Stopping = true },
		"rejects":  func() { h.Vitals.Serving.Rejection = strings.ReplaceAll(value, "_", " ") },
		"locked":   func() { h.Vitals.Locked = true },
		"inhibit":  func() { h.Boot.Inhibitor = value },
		"node": func() {
			h.Vitals.Node = &cluster.NodeStatus{
				Name: h.Hostname, Ready: value == "ready" || value == "stale", Current: value != "stale", KubeletSeconds: 3600,
			}
			if !h.Vitals.Node.Ready {
				h.Vitals.Node.Why = value
			}
		},
		"kubelet-age": func() { h.Vitals.Node.KubeletSeconds = number(t, value) },
		"frozen":      func() { h.Vitals.Process.Frozen, n.hung = true, true },
		"hang":        func() { n.hung = true },
		"etcd-age":    func() { h.Vitals.Process.AgeSeconds = number(t, value) },
		"killed":      func() { h.Vitals.Exit.Killed, h.Vitals.Exit.ForMemory = true, value },
		// The value gives the state of the way to h1, h2 and so on.
		"paths": func() {
			h.Vitals.Paths, h.Vitals.Process.AgeSeconds = nil, 3600
			for i, state := range strings.Split(value, ",") {
				h.Vitals.Paths = append(h.Vitals.Paths, cluster.PeerPath{URL: fmt.Sprintf("https://192.0.2.%d:2380", i+1), State: cluster.PathState(state)})
			}
		},
		"joining": func() {
			path, failure, _ := strings.Cut(value, ",")
			h.Etcd.HasData, n.member = false, false
			h.K0s.Join = &cluster.JoinAttempt{URL: "https://192.0.2.1:9443", Path: cluster.PathState(path), Error: failure}
		},
		"spare-disk": func() { n.setup.Unmounted = []cluster.Mount{{Point: value, ListedIn: "/etc/fstab"}} },
	}[verb]
	if ok {
		event()
	}
	return ok
}
