package report

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster/agent"
	"muster/cluster"
)

// BackupListFormats are those of `muster backups list`.
var BackupListFormats = []Format{Table, JSON, Markdown, CSV}

// BackupList writes one line for each stored backup.
func BackupList(w io.Writer, list *agent.BackupList, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, list)
	case CSV:
		return backupListCSV(w, list)
	default:
		return backupListTable(w, list, format)
	}
}

func backupListTable(w io.Writer, list *agent.BackupList, format Format) error {
	rows := [][]string{{"CLUSTER", "TAKEN (UTC)", "AGE", "SIZE", "REVISION", "VERSION", "STATE", "FILE"}}
	states := map[agent.BackupState]int{}
	var size int64
	var without []cluster.Name
	for _, c := range list.Clusters {
		if !slices.ContainsFunc(c.Backups, func(b agent.StoredBackup) bool { return b.State == agent.BackupProven }) {
			without = append(without, c.Name)
		}
		for _, b := range c.Backups {
			revision, version := revisionAndVersion(b)
			rows = append(rows, []string{
				string(c.Name), b.Time.UTC().Format(time.DateTime), age(b.Time, list.CreatedAt), bytesOf(b.Size), revision, version,
				string(b.State), filepath.Base(b.File),
			})
			states[b.State]++
			size += b.Size
		}
	}
	total := fmt.Sprintf("%s of %s, and %s in all.",
		Count(states[agent.BackupProven], "proven backup"), Count(len(list.Clusters), "cluster"), bytesOf(size))
	if len(without) > 0 {
		total += " Without a proven backup: " + Some(without) + "."
	} else if len(list.Clusters) == 0 {
		total = "There is no backup here. Those in a deeper folder or prefix are not listed."
	}
	var legend []string
	for _, state := range slices.Sorted(maps.Keys(states)) {
		if state != agent.BackupProven {
			legend = append(legend, fmt.Sprintf("%s (%d): %s.", state, states[state], state.Meaning()))
		}
	}
	if format == Markdown {
		s := newSheet(w)
		s.block("## muster backups")
		s.block("%s", total)
		s.table(rows)
		s.list("These count as no backup", legend)
		return s.Flush()
	}
	p := newPage(w)
	if len(rows) > 1 {
		p.wideTable(rows)
	}
	p.gap()
	p.say(0, strong, "%s", total)
	for _, line := range legend {
		p.item(0, line)
	}
	return p.flush()
}

func backupListCSV(w io.Writer, list *agent.BackupList) error {
	var rows [][]string
	for _, c := range list.Clusters {
		for _, b := range c.Backups {
			revision, version := revisionAndVersion(b)
			rows = append(rows, []string{
				string(c.Name), b.Time.UTC().Format(time.RFC3339), strconv.Itoa(max(0, int(list.CreatedAt.Sub(b.Time).Seconds()))),
				strconv.FormatInt(b.Size, 10), revision, version, string(b.State), b.File,
			})
		}
	}
	return writeCSV(w, []string{"cluster", "time", "ageSeconds", "size", "revision", "version", "state", "file"}, rows)
}

// revisionAndVersion are empty for a file without a record. A plain etcd has only its own version.
func revisionAndVersion(b agent.StoredBackup) (revision, version string) {
	if b.Record == nil {
		return "", ""
	}
	if version = b.Record.Version; version == "" && b.Record.EtcdVersion != "" {
		version = "etcd " + b.Record.EtcdVersion
	}
	return strconv.FormatInt(b.Record.Revision, 10), version
}

func bytesOf(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }

// age is short, as kubectl writes it.
func age(taken, now time.Time) string { return duration.HumanDuration(now.Sub(taken)) }
