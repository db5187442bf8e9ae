package backup

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"muster/internal/store"
)

// A Scratch is a file for a database while it is being checked. It is written from its start, and then read anywhere.
//
// Nothing of it can outlive the process, even after a kill. It is encrypted with a key that exists only in memory,
// and it has no name wherever an open file can be deleted.
type Scratch struct {
	file   *os.File
	key    cipher.Block
	writer cipher.StreamWriter
	size   int64
}

// NewScratch makes a scratch file in a folder, or under TMPDIR if folder is empty.
func NewScratch(folder string) (*Scratch, error) {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret)
	key, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(folder, store.PartPattern)
	if err != nil {
		return nil, err
	}
	// Windows refuses this, and Close then does it.
	_ = os.Remove(file.Name())
	s := &Scratch{file: file, key: key}
	s.writer = cipher.StreamWriter{S: s.streamAt(0), W: file}
	return s, nil
}

func (s *Scratch) streamAt(offset int64) cipher.Stream {
	counter := binary.BigEndian.AppendUint64(make([]byte, 8), uint64(offset/aes.BlockSize)) //nolint:gosec // No offset is negative.
	stream := cipher.NewCTR(s.key, counter)
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

func (s *Scratch) Write(p []byte) (int, error) {
	n, err := s.writer.Write(p)
	s.size += int64(n)
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (s *Scratch) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	s.streamAt(offset).XORKeyStream(p[:n], p[:n])
	return n, err
}

// Fill copies all of r into the file.
func (s *Scratch) Fill(r io.Reader) error {
	_, err := io.Copy(s, r)
	return err
}

// Reader reads all that was written.
func (s *Scratch) Reader() io.Reader { return io.NewSectionReader(s, 0, s.size) }

// Close frees the room that the file has taken. It may be called twice.
func (s *Scratch) Close() {
	if err := s.file.Close(); !errors.Is(err, os.ErrClosed) {
		_ = os.Remove(s.file.Name())
	}
}
