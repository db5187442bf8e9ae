package plays

import (
	"testing"

	"muster/cluster"
)

const kineFile = "/k0s/db/state.db"

// happenWithoutMember applies an event about a controller on kine or on an external etcd.
func (n *node) happenWithoutMember(t *testing.T, verb, value string) bool {
	t.Helper()
	k := &n.host.K0s
	event, ok := map[string]func(){
		"storage":       func() { n.keepNoMember(value) },
		"kine-size":     func() { k.Kine.Size = size(t, value) },
		"kine-free":     func() { k.Kine.Free = size(t, value) },
		"kine-wal":      func() { k.Kine.WALSize = size(t, value) },
		"kine-left":     func() { k.Kine.CompactedSize = size(t, value) },
		"kine-failures": func() { k.Kine.CompactionFailures, k.Kine.CompactionError = number(t, value), "database is locked" },
		"kine-gone":     func() { k.Kine.HasData = false },
		"kine-mark":     func() { k.Kine.HasData, k.Kine.Mark = true, cluster.DatabaseMark(number(t, value)) },
		"kine-next":     func() { k.Kine.Next = cluster.DataSource{Backend: cluster.SQLite, File: value} },
		"old-data":      func() { k.OldData = []string{value} },
		"own-ca":        func() { k.CA, k.HasCA = cluster.Fingerprint(value), value != "" },
	}[verb]
	if ok {
		event()
	}
	return ok
}

// keepNoMember takes external-etcd, kine for SQLite, or another backend of kine.
func (n *node) keepNoMember(storage string) {
	k := &n.host.K0s
	n.host.Etcd, n.member = cluster.Etcd{}, false
	k.Storage, k.CA, k.HasCA, k.PeerAddress = cluster.Kine, "ca1", true, ""
	switch storage {
	case string(cluster.ExternalEtcd):
		k.Storage = cluster.ExternalEtcd
	case string(cluster.Kine):
		k.Kine = cluster.KineStore{DataSource: cluster.DataSource{Backend: cluster.SQLite, File: kineFile}, HasData: true, Size: 20 << 20}
	default:
		k.Kine.Backend = cluster.Backend(storage)
	}
}

// asBackupOn turns the backup of an etcd into one of kine, with that backend.
func asBackupOn(backend cluster.Backend, file *cluster.Snapshot) {
	file.Backend, file.Members, file.EtcdVersion = backend, nil, ""
	k := &file.Controller.K0s
	k.Storage, k.PeerAddress, k.Kine.Backend = cluster.Kine, "", backend
	if backend == cluster.SQLite {
		k.Kine.File = kineFile
	}
}
