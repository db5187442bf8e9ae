package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"muster/cluster"
)

const pageWidth = 80

// A tone is a colour, named by its meaning. The text must make sense without it.
type tone int

const (
	normal tone = iota
	strong
	faint
	good
	doubtful
	bad
)

// A page is text for a terminal, 80 columns wide. Everything put on it passes
// through cluster.Printable.
type page struct {
	out    *bufio.Writer
	styles map[tone]termenv.Style
	used   bool
}

// newPage colours only a terminal, and honours NO_COLOR.
func newPage(w io.Writer) *page {
	style := termenv.NewOutput(w).String()
	return &page{out: bufio.NewWriter(w), styles: map[tone]termenv.Style{
		strong: style.Bold(), faint: style.Faint(), good: style.Foreground(termenv.ANSIGreen),
		doubtful: style.Foreground(termenv.ANSIYellow), bad: style.Foreground(termenv.ANSIRed).Bold(),
	}}
}

func (p *page) line(indent int, t tone, text string) {
	if t != normal {
		text = p.styles[t].Styled(text)
	}
	p.used = true
	// An error stays in the writer until flush.
	_, _ = p.out.WriteString(strings.Repeat(" ", indent) + text + "\n")
}

func (p *page) flush() error { return p.out.Flush() }

// gap separates two blocks.
func (p *page) gap() {
	if p.used {
		p.line(0, normal, "")
	}
}

// say writes a paragraph. It breaks at spaces only, so that a flag or a
// finding code is never split at its hyphen.
func (p *page) say(indent int, t tone, format string, args ...any) {
	for _, line := range fill(strings.Split(cluster.Printable(fmt.Sprintf(format, args...)), " "), pageWidth-indent) {
		if !strings.Contains(line, " ") && strings.Contains(line, "/") {
			// A path stays whole, so that it can be copied.
			p.line(indent, t, line)
			continue
		}
		for part := range strings.SplitSeq(ansi.Hardwrap(line, pageWidth-indent, true), "\n") {
			p.line(indent, t, part)
		}
	}
}

// item writes a paragraph of a list, whose later lines are indented further.
func (p *page) item(indent int, text string) { p.hanging(indent, indent+2, normal, text) }

func (p *page) hanging(indent, later int, t tone, text string) {
	text = cluster.Printable(text)
	first := fill(strings.Split(text, " "), pageWidth-indent)[0]
	p.say(indent, t, "%s", first)
	if rest := strings.TrimSpace(text[len(first):]); rest != "" {
		p.say(later, t, "%s", rest)
	}
}

// verbatim writes lines whose breaks and spaces matter, such as a diff's.
func (p *page) verbatim(indent int, lines []string) {
	for _, line := range lines {
		p.line(indent, normal, cluster.Printable(line))
	}
}

// fill joins words into lines of at most width columns. A longer word gets a line of its own.
func fill(words []string, width int) []string {
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; ansi.StringWidth(*last)+1+ansi.StringWidth(word) <= width {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// command writes a command so that it can be pasted: long ones continue after
// a backslash, and never break inside quotes or a comment.
func (p *page) command(indent int, prefix, command string) {
	command, comment := cutComment(" " + cluster.Printable(command))
	var words []string
	for word := range strings.SplitSeq(strings.TrimSpace(command), " ") {
		if n := len(words) - 1; n >= 0 && (openQuote(words[n]) || isFlagWithValue(words[n], word)) {
			words[n] += " " + word
		} else {
			words = append(words, word)
		}
	}
	lines := fill(words, pageWidth-indent-len(prefix)-4)
	for i, line := range lines {
		if i < len(lines)-1 {
			line += ` \`
		}
		if i == 0 && line != "" {
			p.line(indent, strong, prefix+line)
		} else if i > 0 {
			p.line(indent+len(prefix)+2, strong, line)
		}
	}
	if comment != "" {
		p.say(indent, faint, "# %s", comment)
	}
}

// Suggestion writes a sentence, and below it a command that can be pasted.
func Suggestion(w io.Writer, lead, command string) error {
	p := newPage(w)
	p.say(0, normal, "%s", strings.TrimSpace(lead))
	p.command(2, "", command)
	return p.flush()
}

// cutComment splits a command line at the first " # " that is outside single quotes.
func cutComment(line string) (command, comment string) {
	for i := range len(line) {
		if rest, found := strings.CutPrefix(line[i:], " # "); found && !openQuote(line[:i]) {
			return line[:i], rest
		}
	}
	return line, ""
}

// openQuote reports whether text ends inside single quotes. shellescape writes a literal quote as "'".
func openQuote(text string) bool {
	return strings.Count(strings.ReplaceAll(text, `"'"`, ""), "'")%2 == 1
}

func isFlagWithValue(flag, value string) bool {
	return strings.HasPrefix(flag, "-") && !strings.Contains(flag, " ") && !strings.HasPrefix(value, "-")
}

// table aligns rows under a header. If they are too wide, the widest column
// wraps within its cells.
func (p *page) table(indent int, rows [][]string) { p.tableWithin(pageWidth, indent, rows) }

// wideTable never wraps, so that grep finds a whole row.
func (p *page) wideTable(rows [][]string) { p.tableWithin(math.MaxInt, 0, rows) }

// columnWidths narrows the widest column until the table, with two spaces between columns, is at most limit wide.
func columnWidths(rows [][]string, limit int) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	total := 2 * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; total > limit; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// tableWithin uses up rows: each cell loses its text as that is written.
func (p *page) tableWithin(limit, indent int, rows [][]string) {
	for _, row := range rows {
		for i := range row {
			row[i] = cluster.Printable(row[i])
		}
	}
	widths := columnWidths(rows, limit-indent)
	for n, row := range rows {
		t := normal
		if n == 0 {
			t = faint
		}
		for more := true; more; {
			var line strings.Builder
			more = false
			for i, cell := range row {
				part := ansi.Truncate(cell, widths[i], "")
				if space := strings.LastIndex(part, " "); part != cell && space > 0 {
					part = part[:space]
				}
				row[i] = strings.TrimLeft(cell[len(part):], " ")
				more = more || row[i] != "" && part != ""
				line.WriteString(part + strings.Repeat(" ", widths[i]-ansi.StringWidth(part)+2))
			}
			p.line(indent, t, strings.TrimRight(line.String(), " "))
		}
	}
}
