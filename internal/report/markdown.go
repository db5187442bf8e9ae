package report

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"muster/cluster"
)

// A sheet is a Markdown document. Its methods escape all text but block's format and a fact's question, which must be constants.
type sheet struct{ *bufio.Writer }

func newSheet(w io.Writer) sheet { return sheet{bufio.NewWriter(w)} }

// markup is all that Markdown, or a code host's links and mentions, would act on.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#!$]|@|://|www\\.")

func escape(text string) string {
	return markup.ReplaceAllStringFunc(cluster.Printable(text), func(mark string) string {
		switch mark {
		case "@":
			return "@&#8203;"
		case "://":
			return `\://`
		case "www.":
			return `www\.`
		}
		return `\` + mark
	})
}

// block writes a paragraph or a heading. Each %s in format is replaced by an escaped argument; there are no other verbs.
func (s sheet) block(format string, args ...string) {
	for _, arg := range args {
		before, after, _ := strings.Cut(format, "%s")
		_, _ = s.WriteString(before + escape(arg))
		format = after
	}
	_, _ = s.WriteString(format + "\n\n")
}

func (s sheet) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	s.block("**%s**", title)
	for _, item := range items {
		_, _ = s.WriteString("- " + escape(item) + "\n")
	}
	_, _ = s.WriteString("\n")
}

func (s sheet) facts(facts []fact) {
	for _, f := range facts {
		separator := " "
		if len(f.Answers) > 1 {
			separator = "\n  - "
		}
		_, _ = s.WriteString("- **" + f.Question + ":**")
		for _, answer := range f.Answers {
			_, _ = s.WriteString(separator + escape(answer))
		}
		_, _ = s.WriteString("\n")
	}
	if len(facts) > 0 {
		_, _ = s.WriteString("\n")
	}
}

func (s sheet) table(rows [][]string) {
	for n, row := range rows {
		for _, cell := range row {
			_, _ = s.WriteString("| " + escape(cell) + " ")
		}
		_, _ = s.WriteString("|\n")
		if n == 0 {
			_, _ = s.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	_, _ = s.WriteString("\n")
}

// code fences lines with more backticks than any of them holds in a row.
func (s sheet) code(lines []string) {
	for i := range lines {
		lines[i] = cluster.Printable(lines[i])
	}
	text, fence := strings.Join(lines, "\n"), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	_, _ = fmt.Fprintf(s, "%ssh\n%s\n%[1]s\n\n", fence, text)
}
