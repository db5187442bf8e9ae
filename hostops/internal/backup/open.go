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
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"filippo.io/age"
	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/internal/store"
)

// ErrLocked is wrapped by the error for a file that the given key does not open.
var ErrLocked = errors.New("it is encrypted")

// ErrNewer is wrapped by the error for a file of a later format, which is not damaged.
var ErrNewer = errors.New("a newer muster wrote it")

// Contents is what a file holds. A bare snapshot has only SHA256, Database and InUse.
type Contents struct {
	// SHA256 is that of the whole file.
	SHA256   string
	Database database.Checked
	InUse    int64
	// Backend is as in [Source].
	Backend cluster.Backend
	// Time is when the snapshot was taken.
	Time time.Time
	// Files are all but the snapshot, the images and Helm's cache.
	Files Files
	// Config is nil if the archive has no configuration of k0s.
	Config []byte
	// Source is nil unless muster wrote the archive.
	Source *Source
	// Images are the names of the image bundles, which only `k0s backup` includes, and ImageSize is their sum.
	Images    []string
	ImageSize int64
}

// Named are the files that the archive has for the settings of its controller.
func (c *Contents) Named() NamedFiles {
	if c.Source == nil {
		return nil
	}
	return c.Source.Named
}

// An Opener reads the backups of one run. It is safe for concurrent use.
type Opener struct {
	// Keys is called only if a file is encrypted.
	Keys func() ([]age.Identity, error)
	// Stores adjusts the reading of a file in a bucket.
	Stores store.Options
	// opened has the Contents of each file by its SHA-256, since many steps need them and the file may have gigabytes.
	opened sync.Map
}

// Opened returns the contents of a file that was read before, or nil.
func (o *Opener) Opened(sha256 string) *Contents {
	stored, _ := o.opened.Load(sha256)
	contents, _ := stored.(*Contents)
	return contents
}

// An ImageTaker is given each image bundle of an archive, by its name within the folder of images.
type ImageTaker func(name string, size int64, content io.Reader) error

// Open reads a bare snapshot or an archive, encrypted or not, to its end, and checks all of it.
// It leaves the database in the scratch file. images may be nil.
func (o *Opener) Open(file io.Reader, db *Scratch, images ImageTaker) (*Contents, error) {
	hash := sha256.New()
	contents := &Contents{}
	r, err := o.decrypted(bufio.NewReader(io.TeeReader(file, hash)))
	switch {
	case err != nil:
	case begins(r, "\x1f\x8b"):
		err = contents.readArchive(r, db, images)
	default:
		err = readSnapshot(r, db)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is cut short")
	}
	if err == nil {
		err = contents.check(db)
	}
	if err != nil {
		return nil, err
	}
	contents.SHA256 = hex.EncodeToString(hash.Sum(nil))
	o.opened.Store(contents.SHA256, contents)
	return contents, nil
}

func (c *Contents) check(db *Scratch) (err error) {
	switch c.Backend {
	case cluster.SQLite:
		c.Database, err = db.checkSQLite()
	case "":
		if c.Database, err = database.Check(db); err == nil {
			c.InUse, err = database.InUse(db)
		}
	}
	return err
}

func begins(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic))
	return string(head) == magic
}

func (o *Opener) decrypted(r *bufio.Reader) (*bufio.Reader, error) {
	if !begins(r, "age-encryption.org/") {
		return r, nil
	}
	identities, err := o.Keys()
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", ErrLocked, err)
	}
	plain, err := age.Decrypt(r, identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return nil, fmt.Errorf("%w to another key than the one that was given", ErrLocked)
	}
	return bufio.NewReader(plain), err
}

// snapshotName is that of k0s and kubeadm, or that of OpenShift.
var snapshotName = regexp.MustCompile(`^(` + regexp.QuoteMeta(op.BackupMember) + `|snapshot_[\w-]+\.db)$`)

func (c *Contents) readArchive(r io.Reader, db *Scratch, images ImageTaker) error {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	small := newCollector()
	err = eachEntry(unzipped, func(name string, header *tar.Header, content io.Reader) error {
		switch folder, rest, _ := strings.Cut(name, "/"); {
		case snapshotName.MatchString(name) && db.size == 0:
			c.Time = header.ModTime
			return readSnapshot(bufio.NewReader(content), db)
		case name == KineEntry && db.size == 0:
			c.Time, c.Backend = header.ModTime, cluster.SQLite
			return db.Fill(content)
		case folder == ImagesFolder && header.Typeflag == tar.TypeReg:
			c.Images = append(c.Images, rest)
			c.ImageSize += header.Size
			if images != nil {
				return images(rest, header.Size, content)
			}
		case folder != "helmhome":
			return small.take(name, header, content)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// gzip's checksum, which covers every file, comes after tar's end.
	if _, err := io.Copy(io.Discard, unzipped); err != nil { //nolint:gosec // Nothing is kept.
		return err
	}
	c.Files = small.all()
	c.Config = configIn(c.Files)
	if err := c.readSource(); err != nil || db.size > 0 {
		return err
	}
	if c.Source == nil || c.Source.Backend == "" || c.Source.Backend == cluster.SQLite {
		return errors.New("it has no " + op.BackupMember + " and no " + KineEntry)
	}
	c.Time, c.Backend = c.Source.Time, cluster.Backend(script.Printable(string(c.Source.Backend)))
	return nil
}

func (c *Contents) readSource() error {
	if c.Files[sourceName] == nil {
		return nil
	}
	c.Source = &Source{}
	if err := json.Unmarshal(c.Files.Data(sourceName), c.Source); err != nil || slices.Contains(c.Source.Named, nil) {
		return errors.New(sourceName + " is malformed")
	}
	if c.Source.APIVersion != sourceVersion {
		return fmt.Errorf("it has the version %q, so %w", c.Source.APIVersion, ErrNewer)
	}
	for _, n := range c.Source.Named {
		n.Found = c.Files[path.Join(HostFolder, n.Path)]
	}
	return nil
}

// configIn allows for `k0s backup`, which stores the configuration under the name that it has on the host.
func configIn(files Files) []byte {
	if files[ConfigName] != nil {
		return files.Data(ConfigName)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var config struct {
			Spec yaml.Node `yaml:"spec"`
		}
		folder, _, _ := strings.Cut(name, "/")
		elsewhere := !slices.Contains([]string{PKIFolder, ManifestsFolder, HostFolder}, folder)
		if elsewhere && yaml.Unmarshal(files.Data(name), &config) == nil && config.Spec.Kind == yaml.MappingNode {
			return files.Data(name)
		}
	}
	return nil
}

// readSnapshot fails unless r has a database, whose size is a multiple of 512, and then its SHA-256.
func readSnapshot(r *bufio.Reader, db *Scratch) error {
	// Any other file is refused before it can fill a disk.
	if head, err := r.Peek(database.HeadSize); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if database.IsSQLite(head) {
		return errors.New("it is a bare SQLite file, which has no keys and may lack the writes in its WAL")
	} else if !database.IsBolt(head) {
		return errors.New("it is neither a backup nor a snapshot of etcd")
	}
	if err := db.Fill(r); err != nil {
		return err
	}
	size := db.size - sha256.Size
	if size <= 0 || size%512 != 0 {
		return errors.New("it does not end in a snapshot's hash, so it is cut short, or is not a snapshot")
	}
	hash := sha256.New()
	stated := make([]byte, sha256.Size)
	_, errHash := io.Copy(hash, io.NewSectionReader(db, 0, size))
	_, errStated := db.ReadAt(stated, size)
	if err := errors.Join(errHash, errStated); err != nil {
		return err
	}
	if !bytes.Equal(stated, hash.Sum(nil)) {
		return errors.New("the snapshot does not match its own hash")
	}
	return nil
}
