package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

type bucket struct {
	Options
	client *minio.Core
	keys   *keySource
	http   *http.Transport
	name   string
	// prefix is empty, or ends in a slash.
	prefix string

	mu sync.Mutex
	// locking is empty until the store has answered.
	locking locking
}

// locking is whether a bucket has object lock.
type locking string

const (
	lockingOn  locking = "on"
	lockingOff locking = "off"
	// lockingHidden is for a key that may not ask.
	lockingHidden locking = "hidden"
)

// parseBucket gives a prefix that is empty or ends in a slash.
func parseBucket(place Place) (name, prefix string, err error) {
	name, prefix, _ = strings.Cut(strings.TrimPrefix(string(place), scheme), "/")
	parts := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	var fault string
	switch {
	case strings.Contains(name, ":") && strings.Contains(string(place), "@"):
		fault = "the place has credentials in it; write s3://BUCKET/PREFIX, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case strings.Contains(name, ":") || s3utils.CheckValidBucketName(name) != nil:
		fault = fmt.Sprintf("%q is not the name of a bucket; write s3://BUCKET/PREFIX, and name a server in AWS_ENDPOINT_URL", name)
	case slices.Contains(parts, ".") || slices.Contains(parts, ".."):
		fault = fmt.Sprintf("%s has . or .. in its prefix, which S3 does not resolve; leave that out", place)
	default:
		return name, strings.Join(append(parts, ""), "/"), nil
	}
	return "", "", &Error{text: fault}
}

func openBucket(place Place, options Options) (Store, error) {
	name, prefix, err := parseBucket(place)
	if err != nil {
		return nil, err
	}
	b := &bucket{Options: options, name: name, prefix: prefix}
	b.Timeout = cmp.Or(b.Timeout, 30*time.Second)
	b.firstPause = cmp.Or(b.firstPause, 250*time.Millisecond)
	if err := b.configure(); err != nil {
		return nil, &Error{text: fmt.Sprintf("%s: %s", place, err)}
	}
	return b, nil
}

func (b *bucket) Path(name string) string { return scheme + b.name + "/" + b.prefix + name }

func (*bucket) WorkFolder() string { return os.TempDir() }

func (b *bucket) Close() { b.http.CloseIdleConnections() }

func (b *bucket) List(ctx context.Context, prefix string) (objects []Object, err error) {
	err = b.retry(ctx, "list", "", func() error {
		options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, FetchOwner: new(false)}
		objects = nil
		for info := range b.client.ListObjectsIter(ctx, b.name, options) {
			if info.Err != nil {
				return info.Err
			}
			// A deeper prefix ends in a slash.
			if name := strings.TrimPrefix(info.Key, b.prefix); name != "" && !strings.Contains(name, "/") {
				objects = append(objects, Object{Name: name, Size: info.Size, Modified: info.LastModified.UTC(), ETag: info.ETag})
			}
		}
		// The iterator ends in silence when the context does.
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

func (b *bucket) stat(ctx context.Context, verb, name string) (info minio.ObjectInfo, err error) {
	err = b.retry(ctx, verb, name, func() (err error) {
		info, err = b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{})
		return err
	})
	return info, err
}

// Delete depends on the bucket:
//
//	It has object lock.      The version is deleted. A plain delete would hide even a locked object behind a marker, and report success.
//	It has only versions.    A plain delete leaves the version, since versions are there to undo a deletion.
//	The key may not ask.     The version is deleted if the object shows a lock that has ended. Otherwise either way would be a guess,
//	                         so an object with a version stays.
func (b *bucket) Delete(ctx context.Context, names ...string) error {
	versions, err := b.unlockedVersions(ctx, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		options, exists := versions[name]
		if !exists {
			continue
		}
		err := b.retry(ctx, "delete", name, func() error { return b.client.RemoveObject(ctx, b.name, b.prefix+name, options) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// unlockedVersions leaves out the files that are seen to be gone, and fails if any is locked, or may be.
func (b *bucket) unlockedVersions(ctx context.Context, names []string) (map[string]minio.RemoveObjectOptions, error) {
	locks, err := b.askForLocking(ctx)
	if err != nil {
		return nil, err
	}
	versions := map[string]minio.RemoveObjectOptions{}
	for _, name := range names {
		if locks == lockingOff {
			versions[name] = minio.RemoveObjectOptions{}
			continue
		}
		switch info, err := b.stat(ctx, "delete", name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case lockOn(info.Metadata) != "":
			return nil, &Error{text: "it is locked " + lockOn(info.Metadata), kind: ErrLocked}
		case locks == lockingOn || info.Metadata.Get(lockedUntil) != "":
			versions[name] = minio.RemoveObjectOptions{VersionID: info.VersionID}
		case info.VersionID != "":
			return nil, &Error{kind: fs.ErrPermission, text: "cannot delete " + b.Path(name) +
				": it may be locked, and the bucket does not tell; allow the key s3:GetBucketObjectLockConfiguration"}
		default:
			versions[name] = minio.RemoveObjectOptions{}
		}
	}
	return versions, nil
}

func (b *bucket) askForLocking(ctx context.Context) (locking, error) {
	b.mu.Lock()
	known := b.locking
	b.mu.Unlock()
	if known != "" {
		return known, nil
	}
	err := b.retry(ctx, "read the settings of", "", func() error {
		state, _, _, _, err := b.client.GetObjectLockConfig(ctx, b.name)
		known = lockingOff
		if state == "Enabled" {
			known = lockingOn
		}
		if code := minio.ToErrorResponse(err).Code; code == "ObjectLockConfigurationNotFoundError" || code == minio.NotImplemented {
			return nil
		}
		return err
	})
	if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
		return "", cmp.Or(err, context.Cause(ctx))
	} else if err != nil {
		known = lockingHidden
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.locking = known
	return known, nil
}

const lockedUntil = "X-Amz-Object-Lock-Retain-Until-Date"

// lockOn is empty for an object without a lock, and also for a key that may not read locks. The store then refuses the deletion.
func lockOn(header http.Header) string {
	if header.Get("X-Amz-Object-Lock-Legal-Hold") == string(minio.LegalHoldEnabled) {
		return "by a legal hold"
	}
	if until, err := time.Parse(time.RFC3339, header.Get(lockedUntil)); err == nil && time.Until(until) > 0 {
		return "until " + until.UTC().Format(time.DateTime) + " UTC"
	}
	return ""
}
