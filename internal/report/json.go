package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"muster/agent"
	"muster/plays"
)

type document interface {
	*agent.Listing | *agent.Audit | *agent.Plan | *agent.Result | *agent.WhatIf | *agent.Changes | *agent.History |
		*agent.Backups | *explanations | *plays.Diagnosis
}

func writeJSON[D document](w io.Writer, doc D) error {
	text, err := encodeJSON(doc, "")
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// encodeJSON also escapes DEL, C1 controls and bidi marks, which encoding/json lets through and a terminal acts on.
func encodeJSON[D document](doc D, prefix string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent(prefix, "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(doc)
	unprintable := func(r rune) bool { return r >= 0x7f && r <= 0xffff && !unicode.IsPrint(r) }
	var safe []byte
	for rest := text.Bytes(); ; {
		i := bytes.IndexFunc(rest, unprintable)
		if i < 0 {
			return append(safe, rest...), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		safe = fmt.Appendf(safe, `%s\u%04x`, rest[:i], r)
		rest = rest[i+size:]
	}
}

// auditJSON writes what writeJSON would, and holds the text of only one cluster at a time.
func auditJSON(to io.Writer, audit *agent.Audit) error {
	if len(audit.Clusters) == 0 {
		return writeJSON(to, audit)
	}
	head := *audit
	head.Clusters = []plays.Diagnosis{}
	text, err := encodeJSON(&head, "")
	// The clusters are the last field, so they go before the last bracket.
	w := bufio.NewWriter(to)
	_, _ = w.Write(bytes.TrimSuffix(text, []byte("]\n}\n")))
	separator := ""
	for i := 0; err == nil && i < len(audit.Clusters); i++ {
		text, err = encodeJSON(&audit.Clusters[i], "    ")
		_, _ = fmt.Fprintf(w, "%s\n    %s", separator, bytes.TrimSpace(text))
		separator = ","
	}
	_, _ = w.WriteString("\n  ]\n}\n")
	return cmp.Or(err, w.Flush())
}
