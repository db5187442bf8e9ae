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

	askForLock sync.Once
	mayLock    bool
}

func openBucket(place Place, options Options) (Store, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(string(place), scheme), "/")
	parts := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	b := &bucket{Options: options, name: name}
	switch {
	case strings.Contains(name, ":") && strings.Contains(string(place), "@"):
		return nil, &Error{text: "the place has credentials in it; write s3://BUCKET/PREFIX, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}
	case strings.Contains(name, ":") || s3utils.CheckValidBucketName(name) != nil:
		return nil, &Error{text: fmt.Sprintf("%q is not the name of a bucket; write s3://BUCKET/PREFIX, and name a server in AWS_ENDPOINT_URL", name)}
	case slices.Contains(parts, ".") || slices.Contains(parts, ".."):
		return nil, &Error{text: fmt.Sprintf("%s has . or .. in its prefix, which S3 does not resolve; leave that out", place)}
	case len(parts) > 0:
		b.prefix = strings.Join(parts, "/") + "/"
	}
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
				objects = append(objects, Object{Name: name, Size: info.Size, Modified: info.LastModified.UnixNano(), ETag: info.ETag})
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

func (b *bucket) stat(ctx context.Context, name string) (info minio.ObjectInfo, err error) {
	err = b.retry(ctx, "read", name, func() (err error) {
		info, err = b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{})
		return err
	})
	return info, err
}

// Delete names the version wherever objects may be locked.
// Without one, S3 hides even a locked object behind a delete marker, and reports success.
// In any other bucket with versions, that marker is what its owner has asked for.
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

// unlockedVersions leaves out the files that are seen to be gone, and fails if any is seen to be locked.
func (b *bucket) unlockedVersions(ctx context.Context, names []string) (map[string]minio.RemoveObjectOptions, error) {
	versions := map[string]minio.RemoveObjectOptions{}
	for _, name := range names {
		if !b.mayHaveLocks(ctx) {
			versions[name] = minio.RemoveObjectOptions{}
			continue
		}
		switch info, err := b.stat(ctx, name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case lockOn(info.Metadata) != "":
			return nil, &Error{text: "it is locked " + lockOn(info.Metadata), kind: ErrLocked}
		default:
			versions[name] = minio.RemoveObjectOptions{VersionID: info.VersionID}
		}
	}
	return versions, nil
}

// mayHaveLocks is true unless the store says that the bucket has no object lock.
func (b *bucket) mayHaveLocks(ctx context.Context) bool {
	b.askForLock.Do(func() {
		_, _, _, _, err := b.client.GetObjectLockConfig(ctx, b.name)
		code := minio.ToErrorResponse(err).Code
		b.mayLock = code != "ObjectLockConfigurationNotFoundError" && code != minio.NotImplemented
	})
	return b.mayLock
}

// lockOn is empty for an object without a lock, and also for a key that may not read locks. The store then refuses the deletion.
func lockOn(header http.Header) string {
	if header.Get("X-Amz-Object-Lock-Legal-Hold") == string(minio.LegalHoldEnabled) {
		return "by a legal hold"
	}
	if until, err := time.Parse(time.RFC3339, header.Get("X-Amz-Object-Lock-Retain-Until-Date")); err == nil && time.Until(until) > 0 {
		return "until " + until.UTC().Format(time.DateTime) + " UTC"
	}
	return ""
}
