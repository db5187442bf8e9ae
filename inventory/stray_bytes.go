package inventory

import (
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"muster/internal/textfile"
)

// strayMark stands for bytes that are not UTF-8, which the YAML parser would reject even in a comment.
// It is a noncharacter, so no text has it.
const strayMark = "\ufdd0"

func notText(line int) *Error {
	return &Error{Position{Line: line}, "this line is not UTF-8 text", textfile.Fix}
}

// withoutStrayBytes reports the first NUL, or the first byte outside a comment that is not UTF-8.
// An editor that saves "# Zürich" as Windows-1252 leaves such a byte in a comment, where it does no harm.
//
// The text is valid beside an error too. It shows whether a file in a folder is an inventory, and so must not be passed over.
func withoutStrayBytes(text string) (string, *Error) {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, nil
	}
	text = strings.ToValidUTF8(text, strayMark)
	lines := strings.Split(text, "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		before, _, found := strings.Cut(line, strayMark)
		return found && !strings.ContainsAny(before, "#;") || strings.Contains(line, "\x00")
	})
	if i >= 0 {
		return strings.ReplaceAll(text, "\x00", ""), notText(i + 1)
	}
	return text, nil
}

// strayByteIn finds a stray byte after a # or a ; that begins no comment, as in `site: "Hall #2, Zürich"`.
func strayByteIn(n *yaml.Node) *Error {
	if strings.Contains(n.Value, strayMark) {
		return notText(n.Line)
	}
	for _, child := range n.Content {
		if problem := strayByteIn(child); problem != nil {
			return problem
		}
	}
	return nil
}
