// Package backup reads and writes backups, and turns a database into a new cluster's first member.
// It works on the operator's machine, and reaches no host.
//
// An archive has the layout of `k0s backup`: a gzipped tar with etcd-snapshot.db, k0s.yaml, pki/ and
// manifests/. muster adds muster.json, which `k0s restore` ignores.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"time"

	"muster/internal/op"
)

const (
	configName = "k0s.yaml"
	sourceName = "muster.json"
	// sourceVersion is the version of muster.json.
	sourceVersion = "muster/v1"
)

// Folders are those of k0s's data directory that an archive has, and that a restore puts back.
var Folders = []string{"pki", "manifests"}

// Source is the controller that an archive was taken from. Its flags and its environment may hold secrets.
type Source struct {
	APIVersion  string    `json:"apiVersion"`
	Time        time.Time `json:"time"`
	Hostname    string    `json:"hostname"`
	Addresses   []string  `json:"addresses"`
	PeerAddress string    `json:"peerAddress"`
	DataDir     string    `json:"dataDir"`
	K0sVersion  string    `json:"k0sVersion,omitempty"`
	Flags       []string  `json:"flags"`
	Environment []string  `json:"environment"`
}

// A Writer writes an archive as a stream.
type Writer struct {
	zip  *gzip.Writer
	tar  *tar.Writer
	time time.Time
}

func newWriter(w io.Writer, now time.Time) *Writer {
	// NewWriterLevel fails only for an invalid level. Any higher level would be slower than the network.
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	return &Writer{zip: zip, tar: tar.NewWriter(zip), time: now}
}

// NewWriter begins an archive.
func NewWriter(w io.Writer, source Source, config []byte) (*Writer, error) {
	source.APIVersion = sourceVersion
	archive := newWriter(w, source.Time)
	text, err := json.Marshal(source)
	return archive, errors.Join(err, archive.add(sourceName, text), archive.add(configName, config))
}

func (w *Writer) add(name string, content []byte) error {
	file, err := w.create(name, int64(len(content)))
	if err == nil {
		_, err = file.Write(content)
	}
	return err
}

func (w *Writer) create(name string, size int64) (io.Writer, error) {
	return w.tar, w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.time})
}

// Snapshot returns where a snapshot of that size is to be written.
func (w *Writer) Snapshot(size int64) (io.Writer, error) { return w.create(op.BackupMember, size) }

// CopyFrom adds the entries of a plain tar stream.
func (w *Writer) CopyFrom(r io.Reader) error {
	return eachEntry(r, func(header *tar.Header, content io.Reader) error {
		if err := w.tar.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(w.tar, content)
		return err
	})
}

// Close ends the archive, and leaves the underlying writer open.
func (w *Writer) Close() error { return errors.Join(w.tar.Close(), w.zip.Close()) }

func eachEntry(r io.Reader, take func(*tar.Header, io.Reader) error) error {
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(header, entries)
		}
		if err != nil {
			return err
		}
	}
}
