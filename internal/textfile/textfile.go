// Package textfile decodes the text files that users give to muster.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Fix is the advice for a file that is not text.
const Fix = "save it as UTF-8"

// ErrNotText is wrapped by the error for a file that could be read, and is not text.
var ErrNotText = errors.New("not text; " + Fix)

// Decode honours a byte order mark, such as that of the UTF-16 which PowerShell's > writes.
// Without one, the bytes pass unchanged.
func Decode(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

// longest keeps a device or a wrong file from filling the memory.
const longest = 1 << 20

// Read reads a file of keys or a secret. A password or a key's comment need not be UTF-8, so only a NUL is refused.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Decode(file), longest+1))
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		cause := fmt.Errorf("line %d is %w", 1+bytes.Count(before, []byte("\n")), ErrNotText)
		return nil, &os.PathError{Op: "read", Path: path, Err: cause}
	}
	if len(text) > longest {
		return nil, &os.PathError{Op: "read", Path: path, Err: errors.New("it has more than 1 MiB, and so is no file of keys")}
	}
	return text, err
}
