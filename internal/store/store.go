// Package store is where backups lie: a folder on this machine, or a prefix of an S3 bucket. It knows nothing of their content.
package store

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"
)

// A Place is the path of a folder, or s3://BUCKET/PREFIX.
type Place string

const scheme = "s3://"

// InBucket reports whether the path of a place, or of a file in one, names a bucket.
func InBucket[Path ~string](path Path) bool { return strings.HasPrefix(string(path), scheme) }

// Abs makes a path mean the same from every working directory. It refuses one of a bucket that is malformed, before a plan can hold it.
func Abs(path string) (string, error) {
	if InBucket(path) {
		_, _, err := parseBucket(Place(path))
		return path, err
	}
	return filepath.Abs(path)
}

// An Object is a file in a store.
type Object struct {
	Name string
	Size int64
	// Modified and ETag change when the content is replaced. A folder has no ETag.
	Modified time.Time
	ETag     string
}

// A Store has files directly under one place. It is safe for concurrent use.
type Store interface {
	// Path names a file as a command line would.
	Path(name string) string
	// Prepare fails if no file could be stored. It makes a folder that is not there.
	// It also deletes the partial files that killed runs left over a day ago. In a bucket, ours picks those by their name.
	Prepare(ctx context.Context, ours func(name string) bool) error
	// List returns every file whose name has the prefix.
	List(ctx context.Context, prefix string) ([]Object, error)
	// Read calls read with a file's content. If that could not be fetched, it returns why, whatever read has made of it.
	Read(ctx context.Context, name string, read func(io.Reader) error) error
	// WorkFolder is the folder on this machine for files on their way.
	WorkFolder() string
	// NewPart stores what write writes, under no name yet. The caller must discard the part.
	NewPart(write func(io.Writer) error) (*Part, error)
	// Put gives a part its name, whole or not at all. It fails with [io/fs.ErrExist] if the name is taken.
	Put(ctx context.Context, name string, part *Part) error
	// Delete deletes files that belong together, in order. A file that is gone is no error.
	// If the store shows a lock on any of them, it deletes none, and fails with [ErrLocked].
	Delete(ctx context.Context, names ...string) error
	// Close drops the connections.
	Close()
}

var (
	// ErrLocked is wrapped by the error for a file under a retention period or a legal hold.
	ErrLocked = errors.New("it is locked")
	// ErrUnavailable is wrapped by the error of a store that gave no usable answer, and may give one later.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Options adjust a bucket. The zero value is usable.
type Options struct {
	// Timeout is how long a request may go without progress; 30 seconds unless set.
	Timeout time.Duration
	// firstPause is the pause before the first retry.
	firstPause time.Duration
}

// Open contacts nothing. For a bucket it reads the AWS_* variables and the shared files.
func Open(place Place, options Options) (Store, error) {
	if InBucket(place) {
		return openBucket(place, options)
	}
	return folder(place), nil
}

// ReadFile is [Store.Read] for a file that is named by its whole path.
func ReadFile(ctx context.Context, path string, options Options, read func(io.Reader) error) error {
	place, name := filepath.Split(path)
	if InBucket(path) && (name == "" || place == scheme) {
		return &Error{text: "this names a bucket or a prefix, and no file in it"}
	}
	s, err := Open(Place(place), options)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Read(ctx, name, read)
}
