package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"muster/agent"
	"muster/cluster"
	"muster/internal/testbed"
)

func TestMinIOKeepsBackups(t *testing.T) {
	t.Parallel()
	c := newDebianEtcd(newSite(t))
	c.finds()
	c.Sh("ssh-keygen -q -t ed25519 -N '' -f backup-key")
	// The backup then takes three requests to upload.
	c.Sh(fmt.Sprintf(`for i in $(seq 35); do
		{ printf '{"key":"%%s","value":"' $(printf /filler/$i | base64); head -c 1000000 /dev/urandom | base64 -w0; echo '"}'; } |
			curl -fsS -d @- %s/v3/kv/put >/dev/null
	done`, c.url(c.hosts[0], 2379)))
	c.subtest("BadInput", func() { refusesBadInput(startMinIO(c.site, "https", "127.0.0.1", minio.MakeBucketOptions{})) })
	c.subtest("Killed", func() { survivesAKillInMidUpload(startMinIO(c.site, "http", "127.0.0.1", minio.MakeBucketOptions{})) })
	c.subtest("Locked", func() {
		respectsLocks(startMinIO(c.site, "http", "127.0.0.1", minio.MakeBucketOptions{ObjectLocking: true}))
	})
	c.subtest("Timers", func() { runsTheExampleTimers(startMinIO(c.site, "https", hubAddress, minio.MakeBucketOptions{})) })
}

var backUpAndKeepOne = []string{"backup", "--to", inBucket, "--encrypt-to", "backup-key.pub", "--keep", "1", "-o", "json"}

// backUp returns the receipt, and the keys of the file and of its record.
func (m *minioServer) backUp(exit int) (agent.ClusterBackup, []string) {
	m.t.Helper()
	backup := testbed.Decode[agent.Backups](m.Site, m.expect(exit, backUpAndKeepOne...)).Clusters[0]
	key := strings.TrimPrefix(backup.File, "s3://"+bucketName+"/")
	return backup, []string{key, key + ".json"}
}

func refusesBadInput(m *minioServer) {
	_, first := m.allowing("ListRestoreAndVerify", "BackUp", "Prune").backUp(0)
	reader := m.allowing("ListRestoreAndVerify")
	for want, bad := range map[string]*minioServer{
		"the secret key is wrong":      m.with("AWS_SECRET_ACCESS_KEY=another-password"),
		"does not know the access key": m.with("AWS_ACCESS_KEY_ID=another-user"),
		"the session token is not":     reader.with("AWS_SESSION_TOKEN=another-token"),
		"the key has no permission":    reader,
		"name its CA in AWS_CA_BUNDLE": m.with("AWS_CA_BUNDLE="),
		"with https://":                m.with("AWS_ENDPOINT_URL=" + strings.Replace(m.url, "https", "http", 1)),
	} {
		m.says(bad.expect(1, backUpAndKeepOne...), want)
	}
	m.says(m.expect(1, "backups", "list", "s3://gone/etcd"), "there is no such bucket")
	m.says(m.with("AWS_ENDPOINT_URL=https://127.0.0.1:1").expect(4, backUpAndKeepOne...), "connection refused")
	m.says(reader.expect(4, "backups", "verify", inBucket, "--decrypt-key", "id"), "to another key")
	m.says(reader.expect(0, "backups", "verify", inBucket, "--decrypt-key", "backup-key"), "35 other")
	reader.expect(0, "audit", "--backups", inBucket)

	setQuota := func(bytes int) {
		m.Sh(fmt.Sprintf(`body='{"quota":%d,"size":%[1]d,"quotatype":"hard"}'
			curl -fsS --cacert ca.pem --aws-sigv4 aws:amz:us-east-1:s3 -u %s:%s -X PUT -d "$body" \
				-H "x-amz-content-sha256: $(printf %%s "$body" | sha256sum | cut -d' ' -f1)" '%s/minio/admin/v3/set-bucket-quota?bucket=%s'`,
			bytes, minioUser, minioPassword, m.url, bucketName))
	}
	setQuota(1 << 20)
	m.says(m.expect(4, backUpAndKeepOne...), "the store is full")
	m.expectVersions(first...)
	setQuota(1 << 40)

	// A key that may only write takes the backup of a cluster with peers, and cannot prune.
	backup, second := m.allowing("BackUp").backUp(4)
	if !strings.Contains(backup.Error, "the backup is whole") {
		m.t.Error(backup.Error)
	}
	m.expectVersions(slices.Concat(first, second)...)
	m.allowing("ListRestoreAndVerify", "Prune").expect(0, "backups", "prune", inBucket, "--keep", "1")
	m.expectVersions(second...)

	// A disk of the store changes a byte of the newest backup. Its size and its ETag stay.
	m.expect(0, backUpAndKeepOne[:5]...)
	newest := m.versions()[2]
	m.Sh("printf X | dd of=$(ls minio-*/data/" + bucketName + "/" + newest + "/*/part.1) bs=1 seek=5000 conv=notrunc status=none")
	m.says(m.expect(4, "backups", "prune", inBucket, "--keep", "1"), "nothing is deleted")
	m.says(m.expect(0, "audit", "--backups", inBucket, "-o", "json"), second[0])
	m.expect(4, "backups", "verify", inBucket, "--decrypt-key", "backup-key")
}

func survivesAKillInMidUpload(m *minioServer) {
	_, first := m.backUp(0)
	target, err := url.Parse(m.url)
	must(m.t, err)
	var victim atomic.Pointer[exec.Cmd]
	var killAt atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || !strings.Contains(r.URL.RequestURI(), killAt.Load().(string)) {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			return
		}
		_ = victim.Load().Process.Kill()
		panic(http.ErrAbortHandler)
	}))
	defer proxy.Close()
	for moment, want := range [][2]string{{"partNumber=2", "proven"}, {".json", "no-record proven"}} {
		killAt.Store(want[0])
		command := m.with("AWS_ENDPOINT_URL=" + proxy.URL).command(backUpAndKeepOne...)
		must(m.t, command.Start())
		victim.Store(command)
		if err := command.Wait(); err == nil || command.ProcessState.Exited() {
			m.t.Fatalf("muster was not killed: %v", err)
		}
		var states []string
		for _, b := range testbed.Decode[agent.BackupList](m.Site, m.expect(0, "backups", "list", inBucket, "-o", "json")).Clusters[0].Backups {
			states = append(states, string(b.State))
		}
		if strings.Join(states, " ") != want[1] || len(m.versions()) != 2+moment {
			m.t.Errorf("after a kill at %s, the backups are %q, in %q", want[0], states, m.versions())
		}
		m.says(m.expect(0, "backups", "verify", inBucket, "--decrypt-key", "backup-key"), first[0])
		m.Sh("! ls -A | grep .part")
	}
	if backup, _ := m.backUp(0); len(backup.Pruned) != 1 || len(m.versions()) != 3 {
		m.t.Errorf("the next night has pruned %q, and left %q", backup.Pruned, m.versions())
	}
}

func respectsLocks(m *minioServer) {
	ctx := m.t.Context()
	pruner := m.allowing("ListRestoreAndVerify", "BackUp", "Prune", "PruneUnderObjectLock")
	_, held := pruner.backUp(0)
	must(m.t, m.PutObjectLegalHold(ctx, bucketName, held[0], minio.PutObjectLegalHoldOptions{Status: new(minio.LegalHoldEnabled)}))
	_, brief := pruner.backUp(0)
	ends := time.Now().Add(20 * time.Second)
	must(m.t, m.PutObjectRetention(ctx, bucketName, brief[1],
		minio.PutObjectRetentionOptions{Mode: new(minio.Compliance), RetainUntilDate: &ends}))
	must(m.t, m.SetObjectLockConfig(ctx, bucketName, new(minio.Compliance), new(uint(1)), new(minio.Days)))
	backup, forADay := pruner.backUp(0)
	if len(backup.Locked) != 2 || !strings.Contains(backup.Locked[0].Reason, "until") ||
		!strings.Contains(backup.Locked[1].Reason, "legal hold") {
		m.t.Errorf("the receipt is %+v", backup)
	}
	m.expectVersions(slices.Concat(held, brief, forADay)...)

	// This key may ask neither the bucket nor an object for its lock.
	m.says(m.allowing("ListRestoreAndVerify").expect(4, "backups", "prune", inBucket, "--keep", "1", "-o", "json"),
		"s3:GetBucketObjectLockConfiguration")

	// This key is shown no lock, so only MinIO's refusal tells of one.
	time.Sleep(time.Until(ends.Add(time.Second)))
	backup, last := m.allowing("ListRestoreAndVerify", "BackUp", "Prune").backUp(0)
	if len(backup.Locked) != 2 || len(backup.Pruned) != 1 {
		m.t.Errorf("the receipt is %+v", backup)
	}
	m.expectVersions(slices.Concat(held, forADay, last)...)
	m.says(m.expect(0, "backups", "verify", inBucket, "--all", "--decrypt-key", "backup-key"), "3 of 3 backups passed")
}

// runsTheExampleTimers sets a machine up as the files say, and has each timer fire at once.
func runsTheExampleTimers(m *minioServer) {
	posts := make(chan string, 8)
	chat := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&message)
		posts <- message.Text
	}))
	must(m.t, chat.Listener.Close())
	var err error
	chat.Listener, err = net.Listen("tcp", hubAddress+":0")
	must(m.t, err)
	chat.Start()
	defer chat.Close()

	h := m.Machine("operator")
	m.Sh("cp -r " + example(m.t, "examples/backup") + " units")
	h.Sh(fmt.Sprintf(`cd %s; cp %s /usr/bin; cp units/*.service units/*.timer /etc/systemd/system
		useradd --system --create-home muster; install -d -o muster ~muster/.ssh /etc/muster
		install -m 600 -o muster id ~muster/.ssh/id_ed25519; install -m 644 known_hosts ~muster/.ssh; echo 'User ops' >~muster/.ssh/config
		install -m 644 fleet.yaml /etc/muster; install -m 644 ca.pem /etc/muster/s3-ca.pem
		install -m 644 backup-key.pub /etc/muster/backup-keys.txt; install -m 600 backup-key /etc/muster
		sed 's/^#\([A-Z_]*=\)/\1/; s/_ID=/&%s/; s/SECRET_ACCESS_KEY=/&%s/; s|ENDPOINT_URL=.*|ENDPOINT_URL=%s|; s|WEBHOOK_URL=|&%s/hook|' \
			units/backup.env >/etc/muster/backup.env
		systemd-analyze verify /etc/systemd/system/muster-*; systemctl enable muster-backup.timer muster-drill.timer`,
		m.Dir, testbed.Muster(), minioUser, minioPassword, m.url, chat.URL))
	fire := func(unit, want string) {
		// The timer finds that it has missed a run.
		h.Sh(fmt.Sprintf(`systemctl stop %s.timer; systemctl reset-failed; mkdir -p /var/lib/systemd/timers
			touch -d '9 days ago' /var/lib/systemd/timers/stamp-%[1]s.timer; systemctl start %[1]s.timer`, unit))
		m.Until(func() string {
			if log := h.Sh("journalctl -q -o cat -u " + unit + ".service"); !strings.Contains(log, want) {
				return log
			}
			return ""
		})
	}
	fire("muster-backup", "Finished muster-backup.service")
	h.Sh("muster history --state-dir /var/lib/muster-backup | grep backed-up")
	fire("muster-drill", "1 of 1 backup passed")
	if len(posts) > 0 {
		m.t.Errorf("a good week has posted %q", <-posts)
	}

	key := m.versions()[0]
	must(m.t, m.RemoveObject(m.t.Context(), bucketName, key, minio.RemoveObjectOptions{}))
	h.Sh("systemctl stop muster-drill.timer; ! systemctl start muster-drill.service")
	if len(posts) != 1 || !strings.Contains(<-posts, "the file is gone") {
		m.t.Error("the loss of the backup was not posted")
	}
}

// fill stores a small backup of each cluster for each of the last days.
func (m *minioServer) fill(clusters, days int) {
	var group errgroup.Group
	group.SetLimit(8)
	put := func(key string, content []byte) error {
		_, err := m.Client.PutObject(m.t.Context(), bucketName, "etcd/"+key, bytes.NewReader(content), int64(len(content)),
			minio.PutObjectOptions{})
		return err
	}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	for i := range clusters * days {
		r := agent.BackupRecord{
			Header: agent.Header{APIVersion: agent.APIVersion, Kind: agent.KindBackupRecord}, Cluster: cluster.Name(fmt.Sprint("site-", i/days)),
			Time: today.AddDate(0, 0, -i%days), Size: 1, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("x"))),
		}
		r.File = string(r.Cluster) + r.Time.Format("_20060102T150405Z.db")
		record, err := json.Marshal(r)
		must(m.t, err)
		group.Go(func() error { return errors.Join(put(r.File, []byte("x")), put(r.File+".json", record)) })
	}
	must(m.t, group.Wait())
}

func TestMinIOListsAndPrunesMoreThanTwoPagesOfObjects(t *testing.T) {
	t.Parallel()
	m := startMinIO(newSite(t), "http", "127.0.0.1", minio.MakeBucketOptions{})
	m.fill(35, 30)
	m.says(m.expect(0, "backups", "list", inBucket), "1050 proven backups of 35 clusters")
	m.says(m.expect(0, "backups", "prune", inBucket, "--keep-daily", "7", "--dry-run"), "Would delete 805 backups, and keep 245")
	if objects := len(m.versions()); objects != 2100 {
		t.Fatalf("the dry run has left %d objects", objects)
	}
	m.expect(0, "backups", "prune", inBucket, "--keep-daily", "7")
	m.says(m.expect(0, "backups", "list", inBucket), "245 proven backups of 35 clusters")
	if objects := len(m.versions()); objects != 490 {
		t.Errorf("%d objects are left", objects)
	}
}
