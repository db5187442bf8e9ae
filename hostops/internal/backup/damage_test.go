package backup

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"muster/hostops/internal/database"
	"muster/internal/op"
)

var seeds = flag.Uint64("seeds", 150, "how many damaged copies of a database and of its files to try")

// busyDatabase has a tree of several levels, values of several pages, history, tombstones, a compaction and a lease.
func busyDatabase(t *testing.T) []byte {
	e := startEtcd(t)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 900 {
		key := fmt.Sprint("/registry/things/", random.IntN(500))
		revision := e.put(key, strings.Repeat(key, []int{1, 20, 20, 30, 400}[random.IntN(5)]))
		switch {
		case i == 300:
			_, err := e.Compact(t.Context(), &pb.CompactionRequest{Revision: revision, Physical: true})
			must(t, err)
		case i%20 == 0:
			e.delete(key)
		}
	}
	_, err := e.LeaseGrant(t.Context(), &pb.LeaseGrantRequest{TTL: 3600})
	must(t, err)
	return e.database()
}

// damage does what disks and people do. Half of it hits the head of a page, where the structure is.
func damage(random *rand.Rand, file []byte) []byte {
	const pageSize = 4096
	file = bytes.Clone(file)
	page := func() []byte { return file[random.IntN(len(file)/pageSize)*pageSize:][:pageSize] }
	for range 1 + random.IntN(3) {
		switch random.IntN(8) {
		case 0:
			clear(page())
		case 1:
			copy(page(), page())
		case 2:
			file[random.IntN(len(file))] ^= 1 << random.IntN(8)
		case 3:
			return file[:random.IntN(len(file)/512)*512]
		case 4:
			copy(page()[random.IntN(64):], bytes.Repeat([]byte{0xff}, 4))
		default:
			page()[random.IntN(128)] ^= 1 << random.IntN(8)
		}
	}
	return file
}

// A member hashes what it sends, so these snapshots all match their own hash.
func TestADamagedDatabaseIsRefusedOrContradictedByItsPeersOrRestoresToTheSameHash(t *testing.T) {
	t.Parallel()
	sound := busyDatabase(t)
	want := readByEtcd(t, sound)
	outcomes := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			spoilt := damage(rand.New(rand.NewPCG(seed, 0)), sound)
			_, errBackup := Write(&bytes.Buffer{}, nil, streamOf(seal(spoilt)), t.TempDir())
			db, contents, err := open(t, &Opener{}, seal(spoilt))
			if errBackup != nil || err != nil {
				if outcomes["refused"]++; !errors.Is(errBackup, database.ErrDamaged) || err == nil {
					t.Errorf("a backup gives %v, and a restore %v", errBackup, err)
				}
				return
			}
			built, _ := restored(t, db, contents, keepAll)
			switch got, source := readByEtcd(t, built), readByEtcd(t, spoilt); {
			case got.keys == want.keys:
				outcomes["the same"]++
			case source.hash != want.hash:
				outcomes["contradicted"]++
			default:
				t.Error("it passes the check and has its peers' hash, and yet restores to other data")
			}
		})
	}
	if t.Log(outcomes); len(outcomes) != 3 {
		t.Errorf("some outcome has never come about: %v", outcomes)
	}
}

func TestADamagedFileIsRefusedOrRestoresToTheSameHash(t *testing.T) {
	t.Parallel()
	sound := busyDatabase(t)
	want := readByEtcd(t, sound)
	key, _ := age.GenerateX25519Identity()
	opener := &Opener{Keys: func() ([]age.Identity, error) { return []age.Identity{key}, nil }}
	var archive, encrypted bytes.Buffer
	files := Files{"pki/ca.key": {Mode: 0o600, Data: []byte(strings.Repeat("key", 100))}}
	_, err := Write(&archive, &Bundle{SnapshotName: op.BackupMember, Files: files}, streamOf(seal(sound)), t.TempDir())
	sealer, errSealer := age.Encrypt(&encrypted, key.Recipient())
	_, errWrite := sealer.Write(archive.Bytes())
	must(t, err, errSealer, errWrite, sealer.Close())

	forms := [][]byte{seal(sound), archive.Bytes(), encrypted.Bytes()}
	tried := slices.Clone(forms)
	for seed := range *seeds {
		tried = append(tried, damage(rand.New(rand.NewPCG(seed, 1)), forms[seed%3]))
	}
	for i, file := range tried {
		db, contents, err := open(t, opener, file)
		if err != nil && i >= len(forms) {
			db.Close()
			continue
		}
		must(t, err)
		built, _ := restored(t, db, contents, keepAll)
		if readByEtcd(t, built).keys != want.keys ||
			contents.Files != nil && !bytes.Equal(contents.Files.Data("pki/ca.key"), files.Data("pki/ca.key")) {
			t.Errorf("file %d is accepted, and restores to other data", i)
		}
	}
}

func TestAFewPagesSayWhatARealDatabaseHoldsAndDamageNeverPanics(t *testing.T) {
	t.Parallel()
	e := startEtcd(t)
	const uid = "0a1b2c3d-0000-4000-8000-0123456789ab"
	e.put(database.OriginKey, uid)
	var revision int64
	for i := range 1500 {
		revision = e.put(fmt.Sprint(i), strings.Repeat("x", 1000))
	}
	_, err := e.Alarm(t.Context(), &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 0xa1, Alarm: pb.AlarmType_CORRUPT})
	data := e.database()
	file := &countingReader{Reader: bytes.NewReader(data)}
	db, errRead := database.Summarize(file)
	if must(t, err, errRead); db.Revision != revision || db.Term != e.Term() || db.Index < uint64(revision) || db.Origin != uid ||
		len(db.Members) != 1 || uint64(db.Members[0].ID) != uint64(e.MemberID()) || fmt.Sprint(db.Alarms) != "[{CORRUPT a1}]" {
		t.Errorf("got %+v", db)
	}
	if file.read > len(data)/20 {
		t.Errorf("it has read %d of %d bytes", file.read, len(data))
	}
	for seed := range *seeds {
		_, _ = database.Summarize(bytes.NewReader(damage(rand.New(rand.NewPCG(seed, 2)), data)))
	}
	if _, err := database.Summarize(bytes.NewReader(data[:8192])); !errors.Is(err, database.ErrDamaged) {
		t.Errorf("a file that ends after its meta pages gives %v", err)
	}
}

type countingReader struct {
	*bytes.Reader
	read int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.read += len(p)
	return r.Reader.ReadAt(p, offset)
}
