package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/plan"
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

	Host         cluster.HostID       `json:"host"`
	Distribution cluster.Distribution `json:"distribution"`
	Version      string               `json:"version,omitempty"`
	EtcdVersion  string               `json:"etcdVersion,omitempty"`
	// Backend is set on kine. CA is then that of Kubernetes, and ClusterID is empty.
	Backend cluster.Backend `json:"backend,omitempty"`
	// UpgradeTo is set on a backup that upgrade has taken before any controller ran that version. rollback takes the newest such.
	UpgradeTo string `json:"upgradeTo,omitempty"`

	// File is the backup's name, without its folder. Size and SHA256 are those of that file as it lies there.
	File      string `json:"file"`
	Size      int64  `json:"size,string"`
	SHA256    string `json:"sha256"`
	Encrypted bool   `json:"encrypted,omitempty"`
	// Needs is what a restore needs beside the file, such as a KMS.
	Needs []string `json:"needs,omitempty"`

	// folder is where it was read from.
	folder string
	// altered is set if the file was found to have another hash.
	altered bool
}

func newBackupRecord(name cluster.Name, h *cluster.Host, encrypted bool) *BackupRecord {
	return &BackupRecord{
		Header: header(KindBackupRecord), Cluster: name, Time: now(), Host: h.ID, Encrypted: encrypted,
		CA: cmp.Or(h.Etcd.CA, h.K0s.CA), Origin: cmp.Or(h.Etcd.Origin, h.K0s.Origin), Backend: h.K0s.Backend(),
		ClusterID: h.Etcd.Status.ClusterID, Revision: h.Etcd.Status.Revision,
		Distribution: h.Distribution, Version: cmp.Or(h.K0s.Version, h.Pod.Version), EtcdVersion: h.Etcd.Status.Version,
	}
}

// commit puts the backup in place, and then its record. So a record shows that a file was whole.
func (r *BackupRecord) commit(file *partFile) (string, error) {
	path, err := file.name(r.stem(), r.extension())
	if err != nil {
		return "", err
	}
	r.File, r.Size, r.SHA256 = filepath.Base(path), file.size, file.sha256
	return path, r.save(path)
}

func (r *BackupRecord) save(backup string) error {
	part, err := writePart(filepath.Dir(backup), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
	if err != nil {
		return err
	}
	defer part.discard()
	return os.Rename(part.path, backup+recordExtension)
}

// ReadBackups lists the backups that muster has written to a folder, the newest first. It passes
// over every other file, and over a record whose backup is gone or has another size. It is never nil without an error.
func ReadBackups(folder string) ([]BackupRecord, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("%w; name the folder of `muster backup --to`", err)
	}
	records := []BackupRecord{}
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), recordExtension)
		info, err := os.Lstat(filepath.Join(folder, name))
		if !isRecord || err != nil {
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if errors.Is(err, os.ErrNotExist) {
			// Another run has pruned it meanwhile.
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%w; run as the user who takes the backups", err)
		}
		r := BackupRecord{folder: folder}
		if json.Unmarshal(text, &r) == nil && r.Header == header(KindBackupRecord) && r.File == name && r.Size == info.Size() {
			records = append(records, r)
		}
	}
	slices.SortStableFunc(records, func(a, b BackupRecord) int { return b.Time.Compare(a.Time) })
	return records, nil
}

func byCluster(records []BackupRecord) map[cluster.Name][]BackupRecord {
	sorted := map[cluster.Name][]BackupRecord{}
	for _, r := range records {
		sorted[r.Cluster] = append(sorted[r.Cluster], r)
	}
	return sorted
}

func asBackups(records []BackupRecord) (backups []plan.Backup) {
	for _, r := range records {
		backup := plan.Backup{File: filepath.Join(r.folder, r.File), Encrypted: r.Encrypted, Time: r.Time, CA: r.CA, Origin: r.Origin}
		if r.altered {
			backup.Altered = r.File
		}
		backups = append(backups, backup)
	}
	return backups
}

// CheckBackups reads the backups of the observed clusters, and marks each record whose file no longer has its hash.
// It stops at the newest sound one of each CA and kube-system, since no older one can change an audit.
func CheckBackups(ctx context.Context, folder string, records []BackupRecord, observations *Observations) error {
	indexes := map[cluster.Name][]int{}
	for i, r := range records {
		indexes[r.Cluster] = append(indexes[r.Cluster], i)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(backupsAtOnce)
	for _, obs := range observations.Clusters {
		if len(indexes[obs.Name]) == 0 {
			continue
		}
		group.Go(func() error {
			sound := map[[2]string]bool{}
			for _, i := range indexes[obs.Name] {
				r := &records[i]
				if of := [2]string{string(r.CA), string(r.Origin)}; !sound[of] {
					sum, err := hashFile(ctx, filepath.Join(folder, r.File))
					if errors.Is(err, os.ErrPermission) || ctx.Err() != nil {
						return cmp.Or(context.Cause(ctx), fmt.Errorf("%w; run as the user who takes the backups", err))
					}
					// A file that a bad disk no longer gives back is no backup either.
					r.altered = sum != r.SHA256
					sound[of] = !r.altered
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Closing the file is what ends a long read.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// prune deletes old backups of a cluster that has just had a proven one. unread is why the records are unknown, if they are.
//
// They must have its name, its CA and its kube-system. A controller that was wiped and has founded
// an empty cluster must not push out the backups that could undo that.
// Nor must the stale side of a recovered cluster, whose revision is lower.
// The one from before the last upgrade stays too, since rollback needs it.
func (c *ClusterBackup) prune(folder string, earlier []BackupRecord, keep int, unread error) {
	older := slices.DeleteFunc(slices.Clone(earlier), func(r BackupRecord) bool {
		return r.CA != c.Record.CA || r.Origin != c.Record.Origin || r.Time.After(c.Record.Time) || r.Revision > c.Record.Revision
	})
	wayBack := slices.IndexFunc(older, func(r BackupRecord) bool { return r.UpgradeTo != "" })
	err := unread
	for i, r := range older {
		if i < keep-1 || i == wayBack {
			continue
		}
		path := filepath.Join(folder, r.File)
		// Another run may have pruned it meanwhile.
		for _, file := range []string{path, path + recordExtension} {
			if failed := os.Remove(file); !errors.Is(failed, os.ErrNotExist) {
				err = cmp.Or(err, failed)
			}
		}
		if err != nil {
			break
		}
		c.Pruned = append(c.Pruned, path)
	}
	if err != nil {
		c.Error = "the backup is whole, but older ones could not be deleted: " + err.Error()
	}
}
