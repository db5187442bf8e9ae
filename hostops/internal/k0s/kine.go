package k0s

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

// compactedRecord has the mark and the size of the last file that muster has built for kine.
const compactedRecord = "/var/lib/muster/kine-compacted"

// parseDataSource reads what kine takes as --endpoint. That is no URL, though it looks like one.
func parseDataSource(text, dataDir string) cluster.DataSource {
	backend, file, _ := strings.Cut(text, "://")
	source := cluster.DataSource{Backend: cluster.Backend(script.Printable(backend))}
	if !strings.Contains(text, "://") {
		// This may be a password, and k0s rejects it anyway.
		return cluster.DataSource{Backend: "an invalid data source"}
	}
	file, _, _ = strings.Cut(file, "?")
	if uri, err := url.Parse(file); err == nil && uri.Scheme == "file" {
		file = cmp.Or(uri.Path, uri.Opaque)
	}
	if source.Backend != cluster.SQLite || file == "" || file == ":memory:" {
		return source
	}
	if !path.IsAbs(file) {
		file = path.Join(dataDir, file)
	}
	source.File = script.Printable(path.Clean(file))
	return source
}

// dataSource is that of a configuration whose storage is kine.
// Without --single, k0s puts the default file under /var/lib/k0s, whatever --data-dir says.
func (c config) dataSource(single bool, dataDir string) cluster.DataSource {
	if storage := c.Spec.Storage; storage.Kine.DataSource != "" {
		return parseDataSource(storage.Kine.DataSource, dataDir)
	} else if !single {
		dataDir = defaultDataDir
	}
	return cluster.DataSource{Backend: cluster.SQLite, File: path.Join(dataDir, "db/state.db")}
}

// nextStorage is what a start of the service would use. The data source is zero unless that is kine.
func nextStorage(k cluster.Controller, found script.Answers, onDisk config) (cluster.Storage, cluster.DataSource) {
	single := switchedOn(strings.Fields(string(found["service-command"].Stdout)), "--single")
	if storage := onDisk.storage(single); storage != cluster.Kine {
		return storage, cluster.DataSource{}
	}
	return cluster.Kine, onDisk.dataSource(single, cmp.Or(k.NextDataDir, k.DataDir))
}

// readStorage says where a controller's data is, where its next start would look, and what lies unused.
// For one that is stopped, the data on its disk counts before its configuration:
//
//	kine runs, and etcd's folder has data.                    It is on kine. That folder is old data.
//	It is stopped and set to kine, with data of etcd alone.   It is on etcd, and its next start would flip.
//	It is stopped and set to etcd, with a state.db alone.     It is on kine, and its next start would flip.
//	It is stopped, and has both.                              It is on the one that is set. The other is old data.
func readStorage(h *cluster.Host, found script.Answers, onDisk config) {
	k := &h.K0s
	next, nextSource := nextStorage(*k, found, onDisk)
	usual := usualDatabases(found)
	exists := func(file string) bool {
		return slices.Contains(usual, file) || file == found.Fact("database") && found.Has("database-header")
	}
	lacksFile := nextSource.File != "" && !exists(nextSource.File)
	switch stopped := k.Version == ""; {
	case found.Has("kine-source"):
		k.Storage = cluster.Kine
		k.Kine = cluster.KineStore{DataSource: parseDataSource(found.Fact("kine-source"), k.DataDir), Running: true}
	case h.Etcd.Running && stopped, stopped && lacksFile && h.Etcd.HasData:
		k.Storage = cluster.ManagedEtcd
	case stopped && len(usual) > 0 && (lacksFile || next == cluster.ManagedEtcd && !h.Etcd.HasData && h.Etcd.CA == ""):
		k.Storage = cluster.Kine
		k.Kine.DataSource = cluster.DataSource{Backend: cluster.SQLite, File: usual[0]}
	case k.Storage == cluster.Kine:
		k.Kine.DataSource = cmp.Or(nextSource, onDisk.dataSource(true, k.DataDir))
	}
	switch {
	case found.Fact("service-command") == "":
	case next != k.Storage:
		k.NextStorage = next
	case nextSource != k.Kine.DataSource:
		k.Kine.Next = nextSource
	}
	k.OldData = slices.DeleteFunc(usual, func(file string) bool { return file == k.Kine.File })
	if k.KeepsNoMember() && h.Etcd.HasData && !h.Etcd.Running {
		k.OldData = append(k.OldData, path.Join(h.Etcd.DataDir, "member"))
	}
}

// usualDatabases are the SQLite files that lie where k0s puts one by default.
func usualDatabases(found script.Answers) (files []string) {
	for line := range strings.Lines(strings.TrimSpace(string(found["usual-databases"].Stdout))) {
		files = append(files, script.Printable(path.Clean(strings.TrimSpace(line))))
	}
	return slices.Compact(files)
}

// readWithoutMember reads what identifies the cluster where no etcd does, and kine's file.
func readWithoutMember(h *cluster.Host, found script.Answers) {
	k := &h.K0s
	for file, content := range probe.HeadedFiles(found["certificates"].Stdout) {
		if path.Clean(file) == path.Join(k.DataDir, "pki/ca.crt") {
			k.CA, _ = etcd.Fingerprints(content)
		}
	}
	origin, _ := repliesWithoutMember(found)
	k.Origin, k.Founded = probe.OriginIn(origin)
	readCompactions(h, found)
	kine := &k.Kine
	if kine.File == "" || kine.File != path.Clean(found.Fact("database")) || !found.Has("database-header") {
		return
	}
	kine.HasData = true
	// There may be no WAL, and a header that cannot be read leaves its numbers 0.
	_, _ = fmt.Sscan(string(found["database-sizes"].Stdout), &kine.Size, &kine.WALSize)
	header, _ := hex.DecodeString(strings.Join(strings.Fields(string(found["database-header"].Stdout)), ""))
	kine.Mark, kine.Free = database.ReadSQLiteHeader(header)
	var mark cluster.DatabaseMark
	var size int64
	if _, err := fmt.Sscan(found.Fact("compacted"), &mark, &size); err == nil && mark == kine.Mark {
		kine.CompactedSize = size
	}
}

// repliesWithoutMember returns kube-system and autopilot's plans, as the API gave them.
func repliesWithoutMember(found script.Answers) (origin, plans []byte) {
	origin, plans, _ = bytes.Cut(found["without-member"].Stdout, []byte(etcd.Between))
	return origin, bytes.TrimSuffix(plans, []byte(etcd.Between))
}

// readCompactions leaves out the failures of earlier runs of k0s. A compaction that fails halfway logs its progress first,
// so only a success in the last line shows that it works.
func readCompactions(h *cluster.Host, found script.Answers) {
	now := h.Vitals.Time
	started := now.Add(-time.Duration(h.Service.AgeSeconds+1) * time.Second)
	failures, last := 0, ""
	for _, line := range parseLog(found["compactions"].Stdout, now.Location()) {
		if last = ""; !line.at.Before(started) && strings.Contains(line.text, "Compact failed") {
			failures++
			last = kineLine(line).text
		}
	}
	if last != "" {
		_, secrets := redactedConfig(found)
		h.K0s.Kine.CompactionFailures, h.K0s.Kine.CompactionError = failures, logs.Quote(last, secrets...)
	}
}
