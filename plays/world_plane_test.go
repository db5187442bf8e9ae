package plays

import (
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
		"spare-disk": func() { n.setup.Unmounted = []cluster.Mount{{Point: value, ListedIn: "/etc/fstab"}} },
	}[verb]
	if ok {
		event()
	}
	return ok
}
