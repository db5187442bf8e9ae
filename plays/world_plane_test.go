package plays

import (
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
		"spare-disk":  func() { n.setup.Unmounted = []cluster.Mount{{Point: value, ListedIn: "/etc/fstab"}} },
	}[verb]
	if ok {
		event()
	}
	return ok
}
