package cluster

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes every character that a terminal would interpret, newlines included. All text from a host passes through
// it before it enters an observation.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
