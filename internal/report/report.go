// Package report writes results for people and for other programs. Whatever
// came from a host or a file stays text in every format.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"muster/agent"
	"muster/plays"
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

// Options adjusts the formats that are for people.
type Options struct {
	Format Format
	View   View
	// Commands also shows the calls to etcd's and Kubernetes' APIs in a plan.
	Commands bool
	// All lists healthy clusters in full, instead of summing them up.
	All bool
	// FailOn is the least severity that fails a JUnit test.
	FailOn plays.Severity
	// Flags are appended to a suggested command, so that it can be pasted.
	Flags []string
}

type document interface {
	*agent.Listing | *agent.Audit | *agent.Plan | *agent.Result | *agent.WhatIf | *agent.Changes | *agent.History | *explanations
}

// writeJSON also escapes what encoding/json lets through and a terminal obeys.
func writeJSON[D document](w io.Writer, doc D) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	obeyed := func(r rune) bool { return r >= 0x7f && r <= 0xffff && !unicode.IsPrint(r) }
	for rest := text.Bytes(); ; {
		i := bytes.IndexFunc(rest, obeyed)
		if i < 0 {
			_, err := w.Write(rest)
			return err
		}
		r := bytes.Runes(rest[i:min(i+4, len(rest))])[0]
		if _, err := fmt.Fprintf(w, `%s\u%04x`, rest[:i], r); err != nil {
			return err
		}
		rest = rest[i+len(string(r)):]
	}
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

// Some names up to three items, and counts the rest.
func Some[T ~string](items []T) string {
	if len(items) > 3 {
		return fmt.Sprintf("%s and %d more", join(items[:2]), len(items)-2)
	}
	return join(items)
}

func describeTime(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
