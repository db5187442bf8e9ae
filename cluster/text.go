package cluster

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out whatever in a text a terminal would obey, newlines
// included. Text from a host has been through it before it is in an observation.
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
