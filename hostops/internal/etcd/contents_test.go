package etcd

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

// contentsAfter has etcd's own store write a database, and a real shell search it.
func contentsAfter(t *testing.T, write func(put func(key string, size int), store mvcc.KV)) *cluster.Contents {
	t.Helper()
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "member/snap"), 0o700))
	db := backend.NewDefaultBackend(zap.NewNop(), filepath.Join(dir, "member/snap/db"))
	store := mvcc.NewStore(zap.NewNop(), db, &lease.FakeLessor{}, mvcc.StoreConfig{})
	random := rand.NewChaCha8([32]byte{})
	write(func(key string, size int) {
		value := make([]byte, size)
		_, _ = random.Read(value)
		store.Put([]byte(key), value, lease.NoLease)
	}, store)
	must(t, store.Close(), db.Close())
	job := contentsJob(dir)
	job.Unprivileged = scripttest.WithoutSudo
	return parseContents(scripttest.Run(t, job))
}

func TestTheKindsThatFillADatabaseAreNamedAndItsHistoryIsNotCountedAsLive(t *testing.T) {
	const size = 50_000
	about := func(got int64, records int) bool {
		return got > int64(records)*size*9/10 && got < int64(records)*size*12/10
	}
	contents := contentsAfter(t, func(put func(string, int), store mvcc.KV) {
		for i := range 40 {
			// From 128 bytes on, a key's length takes two bytes.
			put(fmt.Sprintf("/registry/example.com/reports/default/%s%d", strings.Repeat("r", 4*i), i), size)
			put("/registry/minions/busy", size/2)
		}
		for i := range 10 {
			put(fmt.Sprint("/registry/secrets/default/gone", i), size)
			store.DeleteRange([]byte(fmt.Sprint("/registry/secrets/default/gone", i)), nil)
		}
		put("/not/of/kubernetes", 3*size)
		put("/registry/pods/default/last", 10)
	})
	if contents == nil || len(contents.Largest) != 3 {
		t.Fatalf("got %+v", contents)
	}
	for i, want := range []struct {
		resource         string
		records, objects int
	}{{"reports.example.com", 40, 40}, {"nodes", 20, 1}, {"secrets", 10, 0}} {
		if got := contents.Largest[i]; got.Resource != want.resource || got.Objects != want.objects || !about(got.Bytes, want.records) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if !about(contents.Live, 40) {
		t.Errorf("%d bytes count as live", contents.Live)
	}
}

func TestADatabaseThatCannotBeSearchedHasNoContents(t *testing.T) {
	job := contentsJob(t.TempDir())
	job.Unprivileged = scripttest.WithoutSudo
	if contents := parseContents(scripttest.Run(t, job)); contents != nil {
		t.Errorf("got %+v", contents)
	}
}
