package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
)

// PartPattern names the files that a backup writes on its way.
const PartPattern = ".muster-*.part"

// A Part is a whole file on this machine that has yet to get its name in a store. Its mode is 0600.
type Part struct {
	Size   int64
	SHA256 string
	file   *os.File
}

// fill discards the part if it fails.
func (p *Part) fill(write func(io.Writer) error) error {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(p.file, hash), 256<<10)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		p.Size, err = p.file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		p.Discard()
	}
	p.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return err
}

// Discard frees the part's room. It does nothing to the file that a store has made of it.
func (p *Part) Discard() {
	_ = errors.Join(p.file.Close(), os.Remove(p.file.Name()))
}
