package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/encoding/protowire"

	"muster/hostops/internal/database"
	"muster/internal/op"
)

// archiveOf takes pairs of name and content. A content that begins with => or -> makes a hard or a symbolic link.
func archiveOf(t *testing.T, pairs ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	archive := tar.NewWriter(zip)
	for pair := range slices.Chunk(pairs, 2) {
		header := &tar.Header{Name: pair[0], Mode: 0o600, Size: int64(len(pair[1]))}
		if kind := map[string]byte{"=>": tar.TypeLink, "->": tar.TypeSymlink}[pair[1][:2]]; kind != 0 {
			header = &tar.Header{Name: pair[0], Typeflag: kind, Linkname: pair[1][2:]}
		}
		must(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, pair[1][:header.Size])
		must(t, err)
	}
	must(t, archive.Close(), zip.Close())
	return file.Bytes()
}

func TestLinksImagesAndAConfigurationUnderAnotherNameAreAllRead(t *testing.T) {
	t.Parallel()
	snapshot := string(seal(startEtcd(t).database()))
	_, contents, err := open(t, &Opener{}, archiveOf(t, op.BackupMember, snapshot,
		"pki/2026/ca.crt", "the CA", "pki/ca.crt", "=>pki/2026/ca.crt", "pki/old.crt", "->ca.crt", "pki/loop", "->loop",
		"manifests/shop/a.yaml", "spec: {replicas: 1}", "repositories.yaml", "repositories: []", "site.yaml", "spec: {api: {}}",
		"images/bundle.tar", "layers"))
	must(t, err)
	if string(contents.Files.Data("pki/ca.crt"))+string(contents.Files.Data("pki/old.crt")) != "the CAthe CA" ||
		contents.Files["pki/loop"] != nil {
		t.Errorf("the links give %v", contents.Files)
	}
	if string(contents.Config) != "spec: {api: {}}" || !slices.Equal(contents.Images, []string{"bundle.tar"}) || contents.ImageSize != 6 {
		t.Errorf("the configuration is %q, and the images are %v", contents.Config, contents.Images)
	}
	if _, _, err := open(t, &Opener{}, archiveOf(t, op.BackupMember, snapshot, "pki/../../x", "outside")); err == nil {
		t.Error("an entry outside the archive is accepted")
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAFileThatIsNoSnapshotIsRefusedBeforeItIsCopied(t *testing.T) {
	db, err := NewScratch(t.TempDir())
	must(t, err)
	defer db.Close()
	if _, err := (&Opener{}).Open(io.LimitReader(endless{}, 1<<26), db, nil); err == nil || db.size > 0 {
		t.Errorf("%d bytes were copied: %v", db.size, err)
	}
}

// stored is an object of Kubernetes with a time at a path of protobuf fields.
func stored(at time.Time, path ...protowire.Number) string {
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(at.Unix()))
	for _, number := range slices.Backward(append([]protowire.Number{2}, path...)) {
		message = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), message)
	}
	return "k8s\x00" + string(message)
}

func TestABareSnapshotShowsItsTimeItsVersionAndOnlyTheKeysThatAreStillInUse(t *testing.T) {
	t.Parallel()
	e := startEtcd(t)
	renewed := time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	e.put("/registry/leases/kube-system/a", stored(renewed.Add(-time.Hour), 2, 4))
	e.put("/registry/leases/kube-system/b", stored(renewed, 2, 4))
	e.put("/registry/autopilot.k0sproject.io/controlnodes/a", `{"status":{"k0sVersion":"v1.33.6+k0s.0"}}`)
	e.put("/registry/secrets/a/rotated", "k8s:enc:aescbc:v1:old:...")
	e.put("/registry/secrets/a/rotated", "k8s:enc:aesgcm:v1:new:...")
	e.put("/registry/secrets/a/deleted", "k8s:enc:secretbox:v1:gone:...")
	e.delete("/registry/secrets/a/deleted")
	e.put("/openshift.io/routes/a", "k8s:enc:aescbc:v1:another-servers:...")
	_, contents, err := open(t, &Opener{}, seal(e.database()))
	must(t, err)
	db := contents.Database
	want := database.Scheme{Resource: "secrets.", Provider: "aesgcm", KeyName: "new"}
	if !db.LastRenewal.Equal(renewed) || db.K0sVersion != "v1.33.6+k0s.0" || len(db.Samples) != 1 || db.Samples[0].Scheme != want {
		t.Errorf("got %+v", db)
	}
}

func TestANewMemberHasNoHistoryNoAlarmAndNoneOfTheDroppedKeys(t *testing.T) {
	t.Parallel()
	e := startEtcd(t)
	for range 40 {
		e.put("filler", strings.Repeat("x", 200_000))
	}
	want := readByEtcd(t, e.database())
	e.put("dropped", "x")
	_, err := e.Alarm(t.Context(), &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 1, Alarm: pb.AlarmType_NOSPACE})
	db, contents, errOpen := open(t, &Opener{}, seal(e.database()))
	must(t, err, errOpen)
	built, member := restored(t, db, contents, func(key string, _ []byte) bool { return key == "dropped" })
	checked, err := database.Check(bytes.NewReader(built))
	if must(t, err); len(checked.Alarms) > 0 || checked.Size > 1<<20 || checked.Revision != member.Revision || len(checked.Removed) != 1 {
		t.Errorf("of %d bytes, it makes %+v", contents.Database.Size, checked)
	}
	if contents.InUse > member.Size || contents.InUse < 200_000 || readByEtcd(t, built).keys != want.keys {
		t.Errorf("%d bytes are in use, the member has %d, or its keys differ", contents.InUse, member.Size)
	}
}

func TestABackupThatLacksAFileOrTheKeyForItsSecretsIsIncomplete(t *testing.T) {
	t.Parallel()
	e := startEtcd(t)
	e.put(secretKey, string(sampleOf("aescbc")[0].Value))
	snapshot := seal(e.database())
	keys := func(secret string) *Named {
		n := keysFor("secrets", "{aescbc: {keys: [{name: k, secret: "+secret+"}]}}")
		n.Setting = "spec.api --encryption-provider-config"
		return n
	}
	for want, named := range map[string]NamedFiles{
		"":                    {keys(rightKey)},
		"has no key":          {keys(wrongKey)},
		"names no file":       nil,
		"it lacks /audit.yml": {keys(rightKey), {Path: "/audit.yml", Needed: true}},
	} {
		bundle := &Bundle{SnapshotName: op.BackupMember, Files: Files{}}
		bundle.Add(named)
		proof, err := Write(io.Discard, bundle, streamOf(snapshot), t.TempDir())
		if err != nil || (proof.Incomplete == "") != (want == "") || !strings.Contains(proof.Incomplete, want) {
			t.Errorf("want %q, got %+v, %v", want, proof, err)
		}
	}
	if proof, err := Write(io.Discard, nil, streamOf(snapshot), t.TempDir()); err != nil || len(proof.Needs) != 1 {
		t.Errorf("etcd's data alone gives %+v, %v", proof, err)
	}
}

func TestAScratchFileHasNoNameAndNoPlainText(t *testing.T) {
	folder := t.TempDir()
	s, err := NewScratch(folder)
	must(t, err)
	defer s.Close()
	plain := bytes.Repeat([]byte("every Secret "), 1000)
	must(t, s.Fill(bytes.NewReader(plain)))
	onDisk, errDisk := io.ReadAll(io.NewSectionReader(s.file, 0, 1<<20))
	entries, errEntries := os.ReadDir(folder)
	if must(t, errDisk, errEntries); len(entries) > 0 || len(onDisk) != len(plain) || bytes.Contains(onDisk, []byte("Secret")) {
		t.Errorf("the folder has %v, and the file begins with %.40q", entries, onDisk)
	}
	got := make([]byte, 100)
	if n, err := s.ReadAt(got, int64(len(plain)-37)); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], plain[len(plain)-37:]) {
		t.Errorf("its end reads as %q: %v", got[:n], err)
	}
}

// The sample is frozen: users have ones like it, and every later release must open them whole.
func TestAStoredArchiveGivesBackTheFilesThatItsSettingsName(t *testing.T) {
	file, err := os.ReadFile("../../../agent/testdata/v1/backups-with-files/edge_20270101T003218Z.tar.gz")
	must(t, err)
	_, contents, err := open(t, &Opener{}, file)
	must(t, err)
	// The host has the key at another path, so it is found by its setting alone.
	key := contents.Named().For(&Named{Setting: "spec.api --audit-webhook-config-file > users[0].user.client-key", Path: "/srv/key"})
	if key == nil || len(key.Data) != 21 || key.Mode != 0o640 || len(contents.Named()) != 2 {
		t.Errorf("the key is %+v, among %v", key, contents.Named())
	}
	if string(contents.Files.Data("manifests/shop/orders.yaml")) != "then" || contents.Database.Revision != 4 || contents.Config == nil {
		t.Errorf("got %+v", contents)
	}
}
