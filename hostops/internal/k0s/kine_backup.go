package k0s

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/dustin/go-humanize"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// withOwnTempDir runs a command with a TMPDIR below the folder $0, and deletes that however the command ends.
// /tmp may be in memory, and k0s leaves its copy behind when its reader goes away.
const withOwnTempDir = `umask 077; mkdir -p "$0" && TMPDIR=$(mktemp -d "$0/XXXXXXXX") || exit; export TMPDIR; ` +
	`trap 'rm -rf "$TMPDIR"; rmdir "$0" 2>/dev/null' EXIT; trap exit HUP INT PIPE TERM; "$@"`

// errHasDatabase ends the transfer, since the rest of k0s's archive may be gigabytes of images.
var errHasDatabase = errors.New("the database has arrived")

// StreamKine has `k0s backup` copy the SQLite file.
// Only SQLite can copy a file that is being written, and k0s may be the host's only SQLite.
func StreamKine(ctx context.Context, session *script.Session, h *cluster.Host, open func(size int64) (io.Writer, error)) error {
	const margin = 64 << 20
	size := h.K0s.Kine.Size + h.K0s.Kine.WALSize
	if all := h.Vitals.FileSystems; len(all) > 0 && all[0].Size > 0 && all[0].Free < size+margin {
		return fmt.Errorf("k0s first copies the database to %s, which has %s free, and needs %s",
			h.K0s.DataDir, humanize.IBytes(uint64(max(0, all[0].Free))), humanize.IBytes(uint64(max(0, size+margin))))
	}
	command := append(op.Argv{"sh", "-c", withOwnTempDir, path.Join(h.K0s.DataDir, "muster-copy")},
		op.K0sOn(h).Backup()...)
	err := session.Pipe(ctx, etcd.StreamLimit, command, func(r io.Reader) error { return copyDatabase(r, open) })
	if errors.Is(err, errHasDatabase) {
		return nil
	}
	return err
}

func copyDatabase(r io.Reader, open func(size int64) (io.Writer, error)) error {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("`k0s backup` gave no database: %w", err)
		}
		if path.Base(header.Name) != backup.KineEntry {
			continue
		}
		w, err := open(header.Size)
		if err == nil {
			_, err = io.CopyN(w, entries, header.Size)
		}
		if err != nil {
			return err
		}
		return errHasDatabase
	}
}
