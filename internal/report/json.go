package report

import (
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"muster/agent"
)

type document interface {
	*agent.Listing | *agent.Audit | *agent.Plan | *agent.Result | *agent.WhatIf | *agent.Changes | *agent.History |
		*agent.Backups | *agent.BackupList | *agent.Pruning | *agent.Drill | *explanations
}

// writeJSON streams the document, so that the text of a large audit is never held whole.
func writeJSON[D document](w io.Writer, doc D) error {
	options := jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return jsonv2.MarshalEncode(jsontext.NewEncoder(escapingWriter{w}, options), doc)
}

// An escapingWriter escapes DEL, C1 controls and bidi marks, which JSON lets through and a terminal acts on.
// The encoder writes whole tokens, so no character is split between two writes.
type escapingWriter struct{ to io.Writer }

func (w escapingWriter) Write(text []byte) (int, error) {
	unprintable := func(r rune) bool { return r >= 0x7f && r <= 0xffff && !unicode.IsPrint(r) }
	var safe []byte
	rest := text
	for i := bytes.IndexFunc(rest, unprintable); i >= 0; i = bytes.IndexFunc(rest, unprintable) {
		r, size := utf8.DecodeRune(rest[i:])
		safe = fmt.Appendf(safe, `%s\u%04x`, rest[:i], r)
		rest = rest[i+size:]
	}
	if safe != nil {
		rest = append(safe, rest...)
	}
	_, err := w.to.Write(rest)
	return len(text), err
}
