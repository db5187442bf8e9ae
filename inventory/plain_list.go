package inventory

import (
	"iter"
	"path/filepath"
	"regexp"
	"strings"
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
func (f *file) readPlainList() {
	if folder := filepath.Dir(f.path); f.path != "stdin" && (hasVariables(folder) || f.projectOf(folder).root != "") {
		f.readListInProject()
		return
	}
	c := Cluster{Format: ListFormat, Source: Position{f.path, 1}}
	for number, line := range contentLines(f.text) {
		at := Position{f.path, number}
		for _, name := range f.expandRange(line, at) {
			f.visits++
			if f.full() || len(c.Hosts) > maxHosts {
				f.add(c)
				return
			}
			c.Hosts = append(c.Hosts, Host{Connection: f.target(name, at), Source: at})
		}
	}
	f.add(c)
}

// readListInProject reads a plain list inside an Ansible project, so that ansible.cfg, group_vars and host_vars apply to it.
func (f *file) readListInProject() {
	a := f.newAnsible()
	for number, line := range contentLines(f.text) {
		at := Position{f.path, number}
		var vars variables
		if i := strings.LastIndex(line, "@"); i >= 0 {
			vars = variables{"ansible_user": {value: line[:i], at: at}}
			line = line[i+1:]
		}
		a.addHosts("ungrouped", line, vars, at)
	}
	f.add(a.clusterOf(a.hostsOf([]string{"ungrouped"}), nil, []string{filepath.Dir(f.path)}))
}
