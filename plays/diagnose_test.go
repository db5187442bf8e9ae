package plays

import (
	"testing"

	"muster/plays/internal/etcd"
)

func TestAFindingOnTheClusterNamesTheHostThatWouldCureIt(t *testing.T) {
	w := newWorld(3, "v1.34.3")
	w.nodes[2].member = false
	for _, f := range (Criteria{}).Diagnose(w.observe()).Findings {
		if f.Code == etcd.NoFaultTolerance && f.Host == "h3" {
			return
		}
	}
	t.Error("no-fault-tolerance does not name h3")
}
