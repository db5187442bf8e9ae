package script

import (
	"bytes"
	"strings"

	"muster/cluster"
)

const maxText = 400

// Printable shortens text from a host, and makes it safe to print.
func Printable(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return cluster.Printable(strings.ToValidUTF8(text, "?"))
}

// LastLine returns the last line that is not blank, safe to print.
func LastLine(text []byte) string {
	text = bytes.TrimSpace(text)
	return Printable(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}
