package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"muster/internal/op"
)

// ErrLocked is wrapped by the error for a file that the given key does not open.
var ErrLocked = errors.New("it is encrypted")

// Keys returns the keys that may open a file. It is called only if the file is encrypted.
type Keys func() ([]age.Identity, error)

// Contents is what a file held beside its database. All but SHA256 is zero for a bare snapshot.
type Contents struct {
	// SHA256 is that of the whole file.
	SHA256 string
	// Time is when the snapshot was taken.
	Time time.Time
	// Config is k0s.yaml, and CA is etcd's ca.crt.
	Config, CA []byte
	// Source is nil unless muster wrote the archive.
	Source *Source
}

// largestText bounds the files that are read into memory.
const largestText = 16 << 20

// Unpack reads a bare snapshot or an archive, encrypted or not, to its end. It fails unless the snapshot matches its hash.
func (w *Workspace) Unpack(file io.Reader, keys Keys) (contents Contents, err error) {
	hash := sha256.New()
	r := bufio.NewReader(io.TeeReader(file, hash))
	if begins(r, "age-encryption.org/") {
		plain, err := decrypt(r, keys)
		if err != nil {
			return contents, err
		}
		r = bufio.NewReader(plain)
	}
	if begins(r, "\x1f\x8b") {
		err = w.unpackArchive(r, &contents)
	} else {
		err = w.StoreDatabase(r)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return contents, errors.New("it is cut short")
	}
	if err != nil {
		return contents, err
	}
	contents.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return contents, w.verifySnapshot()
}

func begins(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic))
	return string(head) == magic
}

func decrypt(r io.Reader, keys Keys) (io.Reader, error) {
	identities, err := keys()
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", ErrLocked, err)
	}
	plain, err := age.Decrypt(r, identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return nil, fmt.Errorf("%w to another key than the one that was given", ErrLocked)
	}
	return plain, err
}

func (w *Workspace) unpackArchive(r io.Reader, contents *Contents) error {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	err = eachEntry(unzipped, func(header *tar.Header, content io.Reader) (err error) {
		name := path.Clean(header.Name)
		folder, _, _ := strings.Cut(name, "/")
		switch {
		case header.Typeflag != tar.TypeReg:
		case name == op.BackupMember:
			contents.Time = header.ModTime
			return w.StoreDatabase(content)
		case name == configName:
			contents.Config, err = io.ReadAll(io.LimitReader(content, largestText))
		case name == sourceName:
			err = json.NewDecoder(io.LimitReader(content, largestText)).Decode(&contents.Source)
		case slices.Contains(Folders, folder):
			return w.storeFile(name, header.FileInfo().Mode().Perm(), content)
		}
		return err
	})
	if err != nil {
		return err
	}
	if contents.Source != nil && contents.Source.APIVersion != sourceVersion {
		return fmt.Errorf("it has the version %q, so a newer muster wrote it", contents.Source.APIVersion)
	}
	// An archive without a PKI is as good as a bare snapshot.
	contents.CA, _ = w.files.ReadFile("pki/etcd/ca.crt")
	// gzip's checksum, which covers the PKI, comes after tar's end.
	_, err = io.Copy(io.Discard, unzipped) //nolint:gosec // Nothing is kept.
	return err
}

// storeFile keeps the mode, since k0s's programs read their keys through their group.
func (w *Workspace) storeFile(name string, mode os.FileMode, content io.Reader) error {
	if err := w.files.MkdirAll(path.Dir(name), 0o751); err != nil {
		return err
	}
	file, err := w.files.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode|0o400), file.Close())
}

// verifySnapshot takes the hash off the end of the database, once it has matched.
func (w *Workspace) verifySnapshot() error {
	file, err := os.OpenFile(w.database(), os.O_RDWR, 0)
	if err != nil {
		return errors.New("it has no " + op.BackupMember)
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A snapshot is a database, whose size is a multiple of 512, followed by its SHA-256.
	if size%512 != sha256.Size || size == sha256.Size {
		return errors.New("it does not end in a snapshot's hash, so it is cut short, or is not a snapshot")
	}
	size -= sha256.Size
	hash := sha256.New()
	stated := make([]byte, sha256.Size)
	_, errHash := io.Copy(hash, io.NewSectionReader(file, 0, size))
	_, errStated := file.ReadAt(stated, size)
	if err := errors.Join(errHash, errStated); err != nil {
		return err
	}
	if !bytes.Equal(stated, hash.Sum(nil)) {
		return errors.New("the snapshot does not match its own hash")
	}
	return file.Truncate(size)
}
