// Package backup writes, proves and opens backups, and turns a database into a new cluster's first member.
//
// An archive is a gzipped tar. On k0s it has the layout of `k0s backup`: etcd-snapshot.db or kine-state-backup.db,
// k0s.yaml, pki/ and manifests/.
// muster adds muster.json, and under files/ each file that the configuration names. `k0s restore` ignores both.
package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// These are the entries of an archive.
const (
	ConfigName      = "k0s.yaml"
	PKIFolder       = "pki"
	ManifestsFolder = "manifests"
	ImagesFolder    = "images"
	// HostFolder has files by their path on the host.
	HostFolder = "files"

	sourceName = "muster.json"
	// sourceVersion is the version of muster.json.
	sourceVersion = "muster/v1"
)

// Source is the controller that an archive was taken from. Its flags and its environment may hold secrets.
type Source struct {
	APIVersion   string               `json:"apiVersion"`
	Time         time.Time            `json:"time"`
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	Hostname     string               `json:"hostname"`
	Addresses    []string             `json:"addresses"`
	PeerAddress  string               `json:"peerAddress"`
	DataDir      string               `json:"dataDir"`
	K0sVersion   string               `json:"k0sVersion,omitempty"`
	Flags        []string             `json:"flags"`
	Environment  []string             `json:"environment"`
	// LacksFlags is set if Flags is empty since they could not be read.
	LacksFlags bool `json:"lacksFlags,omitempty"`
	// Additions are the service's drop-ins and environment files, which the archive does not have.
	Additions []string `json:"additions,omitempty"`
	// Backend is set if the controller has no etcd member. Unless it is SQLite, the archive has no database.
	Backend cluster.Backend `json:"backend,omitempty"`
	// Origin and Founded are as in [cluster.Etcd]. The database does not show them where namespaces are encrypted.
	Origin  cluster.UID `json:"origin,omitempty"`
	Founded time.Time   `json:"founded,omitzero"`
	// Named are the files under files/ that a setting names.
	Named NamedFiles `json:"named,omitempty"`
}

// Needs describes the files of the service that a restore onto empty hosts does not bring back. s may be nil.
func (s *Source) Needs() (needs []string) {
	for _, file := range cmp.Or(s, &Source{}).Additions {
		needs = append(needs, script.Printable(file)+", which the service of k0s had and no backup has")
	}
	return needs
}

// A Bundle is all that goes into an archive beside the snapshot.
type Bundle struct {
	Source Source
	Files  Files
	// SnapshotName is the entry that the distribution's own restore looks for.
	SnapshotName string
	// Lacks describes each file that a restore needs, and that the host does not have.
	Lacks []string
	// EtcdOnly is set if no API server runs on the host, so that the files are only etcd's.
	EtcdOnly bool
}

// Add puts the files that settings name into the bundle.
func (b *Bundle) Add(named NamedFiles) {
	b.Lacks = append(b.Lacks, named.Lacking()...)
	for _, n := range named {
		if n.Found != nil {
			b.Source.Named = append(b.Source.Named, n)
			b.Files[path.Join(HostFolder, n.Path)] = n.Found
		}
	}
}

// A Writer writes a gzipped tar as a stream.
type Writer struct {
	zip     *gzip.Writer
	tar     *tar.Writer
	time    time.Time
	folders map[string]bool
}

// NewWriter returns a writer that dates every entry at now.
func NewWriter(w io.Writer, now time.Time) *Writer {
	// NewWriterLevel fails only for an invalid level. Any higher level would be slower than the network.
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	return &Writer{zip: zip, tar: tar.NewWriter(zip), time: now, folders: map[string]bool{".": true}}
}

func (w *Writer) addBundle(b *Bundle) error {
	b.Source.APIVersion = sourceVersion
	text, err := json.Marshal(b.Source)
	return errors.Join(err, w.Add(Files{sourceName: {Mode: 0o600, Data: text}}), w.Add(b.Files))
}

// Add writes files in the order of their names.
func (w *Writer) Add(files Files) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		if file.Mode&fs.ModeSymlink != 0 {
			link := &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: string(file.Data), Mode: 0o777, ModTime: w.time}
			if err := w.tar.WriteHeader(link); err != nil {
				return err
			}
			continue
		}
		content, err := w.Create(name, *file, int64(len(file.Data)))
		if err != nil {
			return err
		}
		if _, err := content.Write(file.Data); err != nil {
			return err
		}
	}
	return nil
}

// Create returns where the content of a file with that mode, owner and size is to be written.
func (w *Writer) Create(name string, file File, size int64) (io.Writer, error) {
	if err := w.addFolder(path.Dir(name)); err != nil {
		return nil, err
	}
	header := &tar.Header{Name: name, Size: size, Mode: int64(file.Mode), Uname: file.Owner, Gname: file.Group, ModTime: w.time}
	return w.tar, w.tar.WriteHeader(header)
}

// addFolder writes each folder before its files, since `k0s restore` makes only the folders that have an entry.
func (w *Writer) addFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	w.folders[name] = true
	if err := w.addFolder(path.Dir(name)); err != nil {
		return err
	}
	return w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: w.time})
}

// Close ends the archive, and leaves the underlying writer open.
func (w *Writer) Close() error { return errors.Join(w.tar.Close(), w.zip.Close()) }
