package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"muster/internal/op"
)

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	for _, err := range errs {
		if err != nil {
			tb.Fatal(err)
		}
	}
}

// A liveEtcd is a real etcd in this process.
type liveEtcd struct {
	*etcdserver.EtcdServer
	t *testing.T
}

func startEtcd(t *testing.T) liveEtcd {
	t.Helper()
	config := embed.NewConfig()
	config.Dir = t.TempDir()
	config.UnsafeNoFsync = true
	config.TickMs, config.ElectionMs = 10, 100
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenClientUrls = config.ListenPeerUrls
	e, err := embed.StartEtcd(config)
	must(t, err)
	t.Cleanup(e.Close)
	<-e.Server.ReadyNotify()
	return liveEtcd{e.Server, t}
}

func (e liveEtcd) put(key, value string) int64 {
	reply, err := e.Put(e.t.Context(), &pb.PutRequest{Key: []byte(key), Value: []byte(value)})
	must(e.t, err)
	return reply.GetHeader().GetRevision()
}

func (e liveEtcd) delete(key string) {
	_, err := e.DeleteRange(e.t.Context(), &pb.DeleteRangeRequest{Key: []byte(key)})
	must(e.t, err)
}

func (e liveEtcd) database() []byte {
	var db bytes.Buffer
	snapshot := e.Backend().Snapshot()
	_, err := snapshot.WriteTo(&db)
	must(e.t, err, snapshot.Close())
	return db.Bytes()
}

// seal makes a snapshot, as etcd does of whatever its file holds.
func seal(db []byte) []byte {
	sum := sha256.Sum256(db)
	return append(bytes.Clone(db), sum[:]...)
}

func streamOf(snapshot []byte) Stream {
	return func(open func(int64) (io.Writer, error)) error {
		w, err := open(int64(len(snapshot)))
		if err == nil {
			_, err = w.Write(snapshot)
		}
		return err
	}
}

func open(t *testing.T, opener *Opener, file []byte) (*Scratch, *Contents, error) {
	t.Helper()
	db, err := NewScratch("")
	must(t, err)
	t.Cleanup(db.Close)
	contents, err := opener.Open(bytes.NewReader(file), db, nil)
	return db, contents, err
}

// A reading is what etcd's own code finds in a database.
type reading struct {
	// keys is a hash of the present keys and values, and hash is the answer to HashKV.
	keys [sha256.Size]byte
	hash uint32
}

func readByEtcd(t *testing.T, db []byte) (r reading) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	must(t, os.WriteFile(path, db, 0o600))
	config := backend.DefaultBackendConfig(zap.NewNop())
	config.Path, config.UnsafeNoFsync = path, true
	file := backend.New(config)
	store := mvcc.NewStore(zap.NewNop(), file, &lease.FakeLessor{}, mvcc.StoreConfig{})
	all, errRange := store.Range(context.Background(), []byte{0}, []byte{0xff, 0xff}, mvcc.RangeOptions{})
	hash, _, errHash := store.HashStorage().HashByRev(0)
	must(t, errRange, errHash, store.Close(), file.Close())
	var text []byte
	for _, kv := range all.KVs {
		text = fmt.Appendln(text, kv.GetKey(), kv.GetVersion(), kv.GetModRevision(), kv.GetLease(), sha256.Sum256(kv.GetValue()))
	}
	return reading{sha256.Sum256(text), hash.Hash}
}

// restored returns the database of the member that is built from a file.
func restored(t *testing.T, db *Scratch, contents *Contents, drop func(string, []byte) bool) ([]byte, Member) {
	t.Helper()
	work, err := NewWorkspace()
	must(t, err)
	defer work.Close()
	founder := op.Founder{Name: "new", PeerURL: "https://192.0.2.1:2380", Token: "t"}
	member, err := work.BuildMember(db, contents.Database.Summary, op.BuildMember{Founder: founder}, drop)
	must(t, err)
	built, err := os.ReadFile(work.path(builtDatabase))
	must(t, err)
	return built, member
}

func keepAll(string, []byte) bool { return false }
