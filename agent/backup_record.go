package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/store"
)

const recordExtension = ".json"

// BackupRecord lies beside a backup, under its name with .json added. It holds no secret.
type BackupRecord struct {
	Header
	Cluster cluster.Name `json:"cluster"`
	Time    time.Time    `json:"time"`
	// Revision is the member's as the backup began. The file has every write up to it, and may have some after it.
	Revision  int64               `json:"revision,string"`
	ClusterID cluster.ID          `json:"clusterID"`
	CA        cluster.Fingerprint `json:"ca"`
	Origin    cluster.UID         `json:"origin,omitempty"`
	// OriginHash is as in [cluster.Etcd].
	OriginHash cluster.Digest `json:"originHash,omitempty"`

	Host         cluster.HostID       `json:"host"`
	Distribution cluster.Distribution `json:"distribution"`
	Version      string               `json:"version,omitempty"`
	EtcdVersion  string               `json:"etcdVersion,omitempty"`
	// Backend is set on kine. CA is then that of Kubernetes, and ClusterID is empty.
	Backend cluster.Backend `json:"backend,omitempty"`
	// UpgradeTo is set on a backup that upgrade has taken before any controller ran that version. rollback takes the newest such.
	UpgradeTo string `json:"upgradeTo,omitempty"`
	// NoQuorum is set on the copy of one member of a cluster without quorum. That is no proven backup, and may lack the last writes.
	NoQuorum bool `json:"noQuorum,omitempty"`
	// Incomplete says what else such a copy lacks.
	Incomplete string `json:"incomplete,omitempty"`

	// File is the backup's name, without its folder. Size and SHA256 are those of that file as it lies there.
	File      string `json:"file"`
	Size      int64  `json:"size,string"`
	SHA256    string `json:"sha256"`
	Encrypted bool   `json:"encrypted,omitempty"`
	// Needs is what a restore needs beside the file, such as a KMS.
	Needs []string `json:"needs,omitempty"`
}

func newBackupRecord(name cluster.Name, h *cluster.Host, encrypted bool) *BackupRecord {
	return &BackupRecord{
		Header: header(KindBackupRecord), Cluster: name, Time: now(), Host: h.ID, Encrypted: encrypted,
		CA: cmp.Or(h.Etcd.CA, h.K0s.CA), Origin: cmp.Or(h.Etcd.Origin, h.K0s.Origin), OriginHash: h.Etcd.OriginHash, Backend: h.K0s.Backend(),
		ClusterID: h.Etcd.Status.ClusterID, Revision: h.Etcd.Status.Revision,
		Distribution: h.Distribution, Version: cmp.Or(h.K0s.Version, h.Pod.Version), EtcdVersion: h.Etcd.Status.Version,
	}
}

// isOfSameCluster goes by the CA and by kube-system, since a controller that was wiped founds another cluster under the old name.
func (r *BackupRecord) isOfSameCluster(other *BackupRecord) bool {
	return r.CA == other.CA && r.Origin == other.Origin
}

// A nameMark stands in the name of a file that is no proven backup.
type nameMark string

const (
	markUnproven nameMark = "_unproven"
	markNoData   nameMark = "_no-data"
	markNoQuorum nameMark = "_no-quorum"
)

const timeInName = "20060102T150405Z"

// backupName matches each name that [BackupRecord.fileName] gives.
var backupName = regexp.MustCompile(`^(.+)_(\d{8}T\d{6}Z)(?:_[a-z-]+)?(?:-\d+)?\.(?:tar\.gz|db)(?:\.age)?$`)

func prefixOf(name cluster.Name) string { return url.QueryEscape(string(name)) + "_" }

// parseBackupName reports whether muster may have written the file.
func parseBackupName(file string) (name cluster.Name, taken time.Time, isOurs bool) {
	match := backupName.FindStringSubmatch(file)
	if match == nil {
		return "", taken, false
	}
	unescaped, errName := url.QueryUnescape(match[1])
	taken, errTime := time.Parse(timeInName, match[2])
	return cluster.Name(unescaped), taken, errName == nil && errTime == nil
}

// fileName adds a number from the second on, since two runs may begin in one second.
func (r *BackupRecord) fileName(m nameMark, number int) string {
	name := prefixOf(r.Cluster) + r.Time.Format(timeInName) + string(m)
	if number > 1 {
		name += fmt.Sprint("-", number)
	}
	if hostops.IsArchive(r.Distribution) {
		name += ".tar.gz"
	} else {
		name += ".db"
	}
	if r.Encrypted {
		name += ".age"
	}
	return name
}

// put stores the file under the first name that is free, and no record.
func (c *Catalog) put(ctx context.Context, r *BackupRecord, file *store.Part, m nameMark) (name string, err error) {
	// A store that calls every name taken must not be asked for ever.
	const mostInOneSecond = 20
	err = fs.ErrExist
	for number := 1; errors.Is(err, fs.ErrExist) && number <= mostInOneSecond; number++ {
		name = r.fileName(m, number)
		// A record whose file is gone still has its name.
		if !slices.ContainsFunc(c.of(r.Cluster), func(b StoredBackup) bool { return b.name == name }) {
			err = c.store.Put(ctx, name, file)
		}
	}
	return name, err
}

// commit stores the file, and then its record. So a record shows that a file was whole.
func (c *Catalog) commit(ctx context.Context, r *BackupRecord, file *store.Part, m nameMark) (path string, err error) {
	if r.File, err = c.put(ctx, r, file, m); err != nil {
		return "", err
	}
	r.Size, r.SHA256 = file.Size, file.SHA256
	// An interrupt must not leave a whole file without its record.
	if err := r.save(context.WithoutCancel(ctx), c.store); err != nil {
		return "", fmt.Errorf("%s is stored without its record, and so does not count: %w", c.store.Path(r.File), err)
	}
	return c.store.Path(r.File), nil
}

func (r *BackupRecord) save(ctx context.Context, to store.Store) error {
	part, err := to.NewPart(func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
	if err != nil {
		return err
	}
	defer part.Discard()
	return to.Put(ctx, r.File+recordExtension, part)
}
