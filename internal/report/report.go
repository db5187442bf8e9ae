// Package report writes results for people and for other programs.
// Text from a host or a file is escaped in every format, so that it cannot act as markup, a formula or a terminal command.
package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"muster/internal/plan"
)

// Format is a value of --output.
type Format string

// The formats. Not every document has all of them.
const (
	Table      Format = "table"
	JSON       Format = "json"
	Markdown   Format = "markdown"
	CSV        Format = "csv"
	JUnit      Format = "junit"
	Prometheus Format = "prometheus"
	HTML       Format = "html"
)

// BasicFormats are those that every document has.
var BasicFormats = []Format{Table, JSON}

// Options adjusts the formats that are for people.
type Options struct {
	Format Format
	View   View
	// Commands shows every step of a plan in full, with its command.
	Commands bool
	// All lists healthy clusters in full, instead of summing them up.
	All bool
	// FailOn is the least severity that fails a JUnit test.
	FailOn plan.Severity
	// Flags are appended to a suggested command, so that it can be pasted.
	Flags []string
}

// Count writes "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func join[T ~string](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ", ")
}

// Some lists up to three items. Of more, it lists two and counts the rest.
func Some[T ~string](items []T) string {
	if len(items) > 3 {
		return fmt.Sprintf("%s and %d more", join(items[:2]), len(items)-2)
	}
	return join(items)
}

func describeTime(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
