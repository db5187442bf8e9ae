package inventory

import (
	"iter"
	"path/filepath"
	"regexp"
	"strings"

	"muster/inventory/internal/ansible"
	"muster/inventory/internal/source"
)

// contentLines gives the lines that are not blank or comments, with their numbers.
func contentLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line, _, _ = strings.Cut(line, "#")
			if line = strings.TrimSpace(line); line != "" && line != "---" && !yield(number, line) {
				return
			}
		}
	}
}

func isEmpty(text string) bool {
	for range contentLines(text) {
		return false
	}
	return true
}

var hostLine = regexp.MustCompile(`^[\pL\pN_\[:][^\s=,{}"']*$`)

// isPlainList reports whether each line looks like a host.
// Only a file that was named is tested, since in a folder a list of packages would pass too.
func isPlainList(text string) bool {
	for _, line := range contentLines(text) {
		if !hostLine.MatchString(line) || strings.HasSuffix(line, ":") && !strings.HasSuffix(line, "::") || line == "[]" {
			return false
		}
	}
	return true
}

// readPlainList reads one [user@]host[:port] a line, as the controllers of one cluster.
func (l *walker) readPlainList(f *source.File) {
	if f.Path != "stdin" && l.ansible.IsProject(filepath.Dir(f.Path)) {
		l.ansible.ReadList(f, contentLines(f.Text))
		return
	}
	c := Cluster{Format: source.ListFormat, Source: Position{File: f.Path, Line: 1}}
	for number, line := range contentLines(f.Text) {
		at := Position{File: f.Path, Line: number}
		for _, name := range ansible.ExpandRange(f, line, at) {
			f.Visits++
			if f.Full() || len(c.Hosts) > source.MaxHosts {
				f.Add(c)
				return
			}
			c.Hosts = append(c.Hosts, Host{Connection: f.ParseTarget(name, at), Source: at})
		}
	}
	f.Add(c)
}
