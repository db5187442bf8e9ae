package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"muster/cluster"
)

const (
	recordExtension = ".json"
	partPattern     = ".muster-*.part"
)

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

	// File is the backup's name, without its folder. Size and SHA256 are those of that file as it lies there.
	File      string `json:"file"`
	Size      int64  `json:"size,string"`
	SHA256    string `json:"sha256"`
	Encrypted bool   `json:"encrypted,omitempty"`
}

func (r *BackupRecord) save(backup string) error {
	_, err := writeWhole(backup+recordExtension, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
	return err
}

// writeWhole gives a file its name only once all of it is on the disk. Its mode is 0600.
func writeWhole(path string, write func(io.Writer) error) (size int64, err error) {
	file, err := os.CreateTemp(filepath.Dir(path), partPattern)
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	buffered := bufio.NewWriterSize(file, 1<<20)
	if err := write(buffered); err != nil {
		return 0, err
	}
	if err := errors.Join(buffered.Flush(), file.Sync()); err != nil {
		return 0, err
	}
	size, err = file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(file.Name(), path)
}

// deleteAbandoned deletes what runs that were killed have left. No run writes to one file for a day.
func deleteAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		isPart, _ := filepath.Match(partPattern, entry.Name())
		if info, err := entry.Info(); isPart && err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			// One that cannot be deleted is in nobody's way.
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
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
		if err != nil {
			return nil, fmt.Errorf("%w; run as the user who takes the backups", err)
		}
		var r BackupRecord
		if json.Unmarshal(text, &r) == nil && r.Header == header(KindBackupRecord) && r.File == name && r.Size == info.Size() {
			records = append(records, r)
		}
	}
	slices.SortStableFunc(records, func(a, b BackupRecord) int { return b.Time.Compare(a.Time) })
	return records, nil
}

// prune deletes old backups of each cluster that has just had a good one.
//
// They must have its name, its CA and its kube-system. A controller that was wiped and has founded
// an empty cluster backs up well every night, and must not push out the backups that could undo that.
// Nor must the stale side of a recovered cluster, whose revision is lower.
func (b *Backups) prune(folder string, keep int) {
	records, errRead := ReadBackups(folder)
	for i := range b.Clusters {
		c := &b.Clusters[i]
		if c.Record == nil {
			continue
		}
		older := slices.DeleteFunc(slices.Clone(records), func(r BackupRecord) bool {
			same := r.Cluster == c.Name && r.CA == c.Record.CA && r.Origin == c.Record.Origin
			return !same || !r.Time.Before(c.Record.Time) || r.Revision > c.Record.Revision
		})
		err := errRead
		for _, r := range older[min(len(older), keep-1):] {
			path := filepath.Join(folder, r.File)
			if err = errors.Join(os.Remove(path), os.Remove(path+recordExtension)); err != nil {
				break
			}
			c.Pruned = append(c.Pruned, path)
		}
		if err != nil {
			c.Error = "the backup is whole, but older ones could not be deleted: " + err.Error()
		}
	}
}
