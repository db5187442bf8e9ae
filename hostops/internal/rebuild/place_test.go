package rebuild

import (
	"errors"
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/internal/op"
)

func TestAMemberIsPlacedOnlyIfEachOfItsPathsIsKnown(t *testing.T) {
	const withFolders, withoutFolders cluster.Distribution = "with-folders", "without-folders"
	Register(withFolders, Distribution{PlacedIfAbsent: []string{"pki"}})
	// The peer is not locked, so an operation that passes the check of its paths ends there, and sends nothing.
	h := &change.Host{ID: "a", Others: func(cluster.HostID) *change.Host { return nil }}
	const refused, passed = "a word is missing", "does not hold the lock of b"
	for _, test := range []struct {
		o    op.PlaceMember
		want string
	}{
		{op.PlaceMember{Distribution: withFolders, EtcdDir: "/data/etcd", DataDir: "/data"}, passed},
		{op.PlaceMember{Distribution: withFolders, EtcdDir: "/data/etcd"}, refused},
		{op.PlaceMember{Distribution: withFolders, EtcdDir: "/data/etcd", DataDir: "/da\nta"}, refused},
		{op.PlaceMember{Distribution: withoutFolders, EtcdDir: "/data/etcd"}, passed},
		{op.PlaceMember{Distribution: withoutFolders}, refused},
		{op.PlaceMember{Distribution: withoutFolders, EtcdDir: "/data/etcd", SetAside: []string{""}}, refused},
	} {
		test.o.Hosts = []cluster.HostID{"b"}
		_, err := placeMember(t.Context(), h, test.o)
		if !errors.Is(err, op.ErrBlocked) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gives %v, want %q", test.o, err, test.want)
		}
	}
}
