package source

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"muster/internal/textfile"
)

// StrayMark stands for bytes that are not UTF-8, which the YAML parser would reject even in a comment.
// It is a noncharacter, so no text has it.
const StrayMark = "\ufdd0"

// NotTextCause is the cause of the error for a stray byte.
const NotTextCause = "this line is not UTF-8 text"

func notText(line int) *Error { return &Error{Position{Line: line}, NotTextCause, textfile.Fix} }

// WithoutStrayBytes reports the first NUL, or the first byte outside a comment that is not UTF-8.
// An editor that saves "# Zürich" as Windows-1252 leaves such a byte in a comment, where it does no harm.
//
// The text is valid beside an error too. It shows whether a file in a folder is an inventory, and so must not be passed over.
func WithoutStrayBytes(text string) (string, *Error) {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, nil
	}
	text = strings.ToValidUTF8(text, StrayMark)
	lines := strings.Split(text, "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		before, _, found := strings.Cut(line, StrayMark)
		return found && !strings.ContainsAny(before, "#;") || strings.Contains(line, "\x00")
	})
	if i >= 0 {
		return controls.ReplaceAllString(text, ""), notText(i + 1)
	}
	return text, nil
}

// controls are what is left of UTF-16's other bytes when it is read as UTF-8.
var controls = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]`)

// CheckValue finds a stray byte after a # or a ; that begins no comment, as in `site: "Hall #2, Zürich"`.
func (f *File) CheckValue(line int, value string) {
	if strings.Contains(value, StrayMark) {
		f.NotText = cmp.Or(f.NotText, notText(line))
	}
}

func (f *File) checkValues(n *yaml.Node) {
	f.CheckValue(n.Line, n.Value)
	for _, child := range n.Content {
		f.checkValues(child)
	}
}
