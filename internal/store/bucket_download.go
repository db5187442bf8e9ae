package store

import (
	"context"
	"errors"
	"io"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
)

func (b *bucket) Read(ctx context.Context, name string, read func(io.Reader) error) error {
	d := &download{}
	d.retry = func(try func() error) error { return b.retry(ctx, "read", name, try) }
	d.open = func(options minio.GetObjectOptions) (io.ReadCloser, minio.ObjectInfo, error) {
		body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, options)
		return body, info, err
	}
	defer d.hangUp()
	if err := d.retry(d.connect); err != nil {
		return err
	}
	err := read(d)
	// A parser would take a broken download for a file that is cut short, and its caller for a damaged backup.
	if d.failure != nil {
		return d.failure
	}
	return err
}

// A download reads an object, and resumes at its offset if the connection drops.
type download struct {
	retry func(try func() error) error
	open  func(minio.GetObjectOptions) (io.ReadCloser, minio.ObjectInfo, error)

	body         io.ReadCloser
	etag         string
	offset, size int64
	drops        int64
	failure      error
}

var errReplaced = errors.New("the store has not sent the rest of the same file")

func (d *download) connect() error {
	var options minio.GetObjectOptions
	if d.offset > 0 {
		// SetRange fails only for a negative start.
		_ = options.SetRange(d.offset, 0)
	}
	body, info, err := d.open(options)
	if err != nil {
		return err
	}
	d.body = body
	if d.offset == 0 {
		d.etag, d.size = info.ETag, info.Size
	} else if info.ETag != d.etag || d.size >= 0 && info.Size != d.size-d.offset {
		d.hangUp()
		return errReplaced
	}
	return nil
}

func (d *download) hangUp() {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
}

func (d *download) Read(p []byte) (n int, end error) {
	if d.failure != nil {
		return 0, d.failure
	}
	if d.offset == d.size {
		return 0, io.EOF
	}
	d.failure = d.retry(func() (err error) {
		if d.body == nil {
			if err := d.connect(); err != nil {
				return err
			}
		}
		n, err = d.body.Read(p)
		d.offset += int64(n)
		if err == nil || errors.Is(err, io.EOF) {
			end = err
			return nil
		}
		d.hangUp()
		// A long download may drop more often, but one that gains a few bytes at each try must end.
		d.drops++
		if d.drops >= tries+d.offset/chunkSize {
			return backoff.Permanent(err)
		} else if n > 0 {
			return nil
		}
		return err
	})
	if d.failure != nil {
		return n, d.failure
	}
	return n, end
}
