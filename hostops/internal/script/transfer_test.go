package script

import (
	"bytes"
	"slices"
	"testing"
)

func TestAStreamIsTakenOutOfTheOutputHoweverThatIsCut(t *testing.T) {
	const stream = "\x00\r\nM begin\n\nM en\xff\n"
	output := []byte("banner\nM begin\n" + stream + "\nM end 0\n")
	for size := 1; size <= len(output); size++ {
		var got, rest bytes.Buffer
		s := &splitter{marks: [][]byte{[]byte("\nM begin\n"), []byte("\nM end ")}, stream: &got, rest: &rest}
		for chunk := range slices.Chunk(output, size) {
			if n, err := s.Write(chunk); n != len(chunk) || err != nil {
				t.Fatal(n, err)
			}
		}
		if got.String() != stream || rest.String() != "banner\nM begin\n\nM end 0\n" {
			t.Errorf("in pieces of %d, the stream is %q and the rest %q", size, &got, &rest)
		}
	}
}
