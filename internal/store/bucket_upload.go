package store

import (
	"context"
	"crypto/md5" //nolint:gosec // S3 checks each upload by it, and demands it under an object lock.
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// chunkSize is the most that one request sends, and so the most that is sent again after a drop.
// S3 takes 10,000 of them, which is twenty times etcd's largest database.
const chunkSize = 16 << 20

// uploadMark is the metadata by which an upload knows its own object.
const uploadMark = "X-Amz-Meta-Muster-Upload"

// Prepare begins an upload and aborts it. That tries the permission to write, and leaves no object for a lock to keep.
func (b *bucket) Prepare(ctx context.Context, ours func(string) bool) error {
	probe, err := b.NewPart(func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	probe.Discard()
	const name = ".muster-probe"
	id, err := b.beginUpload(ctx, name, minio.PutObjectOptions{})
	if errors.Is(err, errors.ErrUnsupported) {
		// A small backup needs no chunks.
		return nil
	} else if err != nil {
		return err
	}
	b.abortUpload(ctx, name, id)
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	// The chunks of a killed upload are in no listing of objects, and are paid for. A key without the permission leaves them.
	for upload := range b.client.ListIncompleteUploads(ctx, b.name, b.prefix, false) {
		if name := strings.TrimPrefix(upload.Key, b.prefix); upload.Err == nil && ours(name) && time.Since(upload.Initiated) > abandonedAfter {
			b.abortUpload(ctx, name, upload.UploadID)
		}
	}
	return nil
}

// NewPart keeps the file on this machine, so that only a backup that was checked is ever uploaded, and no chunk waits in memory.
func (b *bucket) NewPart(write func(io.Writer) error) (*Part, error) {
	file, err := os.CreateTemp(b.WorkFolder(), PartPattern)
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	// Without a name, it cannot outlive a kill. Windows refuses this, and Discard then does it.
	_ = os.Remove(file.Name())
	part := &Part{file: file}
	if err := part.fill(write); err != nil {
		return nil, err
	}
	return part, nil
}

// Put asks first whether the name is taken, since some stores ignore If-None-Match.
func (b *bucket) Put(ctx context.Context, name string, part *Part) error {
	switch _, err := b.stat(ctx, "write", name); {
	case err == nil:
		return &Error{text: b.Path(name) + " exists", kind: fs.ErrExist}
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
		return err
	}
	mark := rand.Text()
	options := minio.PutObjectOptions{UserMetadata: map[string]string{uploadMark: mark}, DisableContentSha256: true}
	upload := b.uploadInChunks
	if part.Size <= chunkSize {
		upload = b.uploadAtOnce
	}
	errUpload := upload(ctx, name, part, options)
	// An upload whose reply was lost fails when it is repeated, since its object is there.
	switch info, err := b.stat(ctx, "write", name); {
	case err == nil && info.Size == part.Size && info.Metadata.Get(uploadMark) == mark:
		return nil
	case errUpload != nil:
		return errUpload
	case err == nil && info.Size == part.Size && info.Metadata.Get(uploadMark) == "":
		// This store keeps no metadata.
		return nil
	case errors.Is(err, fs.ErrPermission):
		// A key that may not read cannot confirm its upload.
		return nil
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return &Error{text: "the store has accepted " + b.Path(name) + ", and does not have it as it was sent", kind: ErrUnavailable}
	default:
		return err
	}
}

func (b *bucket) uploadAtOnce(ctx context.Context, name string, part *Part, options minio.PutObjectOptions) error {
	sum, err := md5Of(io.NewSectionReader(part.file, 0, part.Size))
	if err != nil {
		return err
	}
	return b.unlessItExists(ctx, name, options, func(options minio.PutObjectOptions) error {
		_, err := b.client.PutObject(ctx, b.name, b.prefix+name, io.NewSectionReader(part.file, 0, part.Size), part.Size, sum, "", options)
		return err
	})
}

// uploadInChunks stands in for minio's PutObject, which completes a large upload without If-None-Match.
func (b *bucket) uploadInChunks(ctx context.Context, name string, part *Part, options minio.PutObjectOptions) error {
	id, err := b.beginUpload(ctx, name, options)
	if err != nil {
		return err
	}
	var chunks []minio.CompletePart
	for offset := int64(0); offset < part.Size && err == nil; offset += chunkSize {
		chunk := minio.CompletePart{PartNumber: len(chunks) + 1}
		content := io.NewSectionReader(part.file, offset, min(chunkSize, part.Size-offset))
		chunk.ETag, err = b.uploadChunk(ctx, name, id, chunk.PartNumber, content)
		chunks = append(chunks, chunk)
	}
	if err == nil {
		err = b.unlessItExists(ctx, name, minio.PutObjectOptions{}, func(options minio.PutObjectOptions) error {
			_, err := b.client.CompleteMultipartUpload(ctx, b.name, b.prefix+name, id, chunks, options)
			return err
		})
	}
	if err != nil {
		b.abortUpload(ctx, name, id)
	}
	return err
}

func (b *bucket) beginUpload(ctx context.Context, name string, options minio.PutObjectOptions) (id string, err error) {
	err = b.retry(ctx, "write to", "", func() (err error) {
		id, err = b.client.NewMultipartUpload(ctx, b.name, b.prefix+name, options)
		return err
	})
	return id, err
}

func (b *bucket) uploadChunk(ctx context.Context, name, id string, number int, chunk *io.SectionReader) (etag string, err error) {
	options := minio.PutObjectPartOptions{DisableContentSha256: true}
	if options.Md5Base64, err = md5Of(chunk); err != nil {
		return "", err
	}
	err = b.retry(ctx, "write", name, func() error {
		// A request that has failed may still be reading, so each has a reader of its own.
		sent, err := b.client.PutObjectPart(ctx, b.name, b.prefix+name, id, number, io.NewSectionReader(chunk.Outer()), chunk.Size(), options)
		etag = sent.ETag
		return err
	})
	return etag, err
}

// abortUpload is tried once, even after an interrupt. What it leaves is no object, and a later Prepare aborts it.
func (b *bucket) abortUpload(ctx context.Context, name, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(b.Timeout, 5*time.Second))
	defer cancel()
	_ = b.client.AbortMultipartUpload(ctx, b.name, b.prefix+name, id)
}

// unlessItExists sends If-None-Match. A store that does not implement it gets the request again without, since Put has found the name free.
func (b *bucket) unlessItExists(
	ctx context.Context, name string, options minio.PutObjectOptions, write func(minio.PutObjectOptions) error,
) error {
	conditional := options
	conditional.SetMatchETagExcept("*")
	return b.retry(ctx, "write", name, func() error {
		err := write(conditional)
		if minio.ToErrorResponse(err).Code == minio.NotImplemented {
			return write(options)
		}
		return err
	})
}

func md5Of(content io.Reader) (string, error) {
	hash := md5.New() //nolint:gosec // See the import.
	_, err := io.Copy(hash, content)
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)), err
}
