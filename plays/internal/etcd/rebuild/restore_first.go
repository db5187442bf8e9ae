package rebuild

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// DescribeFile tells the reviewer what the file holds. writer is the program and the version that its data is from.
func DescribeFile(p *engine.Planner, file *cluster.Snapshot, first *cluster.Host, writer string) {
	taken := "shows no date"
	if !file.Time.IsZero() {
		taken = fmt.Sprintf("is of %s, %s old", view.Date(file.Time), view.Span(file.Age))
	}
	p.Note("%s %s, at revision %d, with %s of data from %s. Its hash, its pages and its keys were checked.",
		file, taken, file.Revision, view.Bytes(file.DBSize), writer)
	if first.Files != nil {
		for _, need := range first.Files.Needs {
			p.Note("WARNING: the API servers will need %s. muster cannot try that beforehand.", need)
		}
	}
}

// EtcdCanRead reports whether an etcd of one minor release opens the data of another. Either is 0 if it is unknown.
func EtcdCanRead(own, wrote int) bool {
	return own == 0 || wrote == 0 || own-1 <= wrote && wrote <= own
}

// Preferred chooses the host for the new cluster's first member, or returns nil. The preferences are tried in order.
// Hosts that would have every file for a start come first, since one host may be the last to have a file that the backup lacks.
// If no such host fits, any host may be chosen, and the step check-room then says what it lacks.
func Preferred(s *engine.State, file *cluster.Snapshot, preferences ...func(*cluster.Host) bool) *cluster.Host {
	whole := slices.DeleteFunc(s.InReach(), func(h *cluster.Host) bool { return !StartWouldWork(h, file).Goes() })
	for _, hosts := range [][]*cluster.Host{whole, s.InReach()} {
		for _, fits := range preferences {
			if i := slices.IndexFunc(hosts, fits); i >= 0 {
				return hosts[i]
			}
		}
	}
	return nil
}
