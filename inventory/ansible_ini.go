package inventory

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/shlex"
)

var (
	iniSection = regexp.MustCompile(`^\[([\w.-]+)(?::(\w+))?\]\s*(?:[#;].*)?$`)
	yamlLine   = regexp.MustCompile(`^(---|[-{"'%]|[^=\s]+:(\s|$))`)
)

// isINI looks for a section header before the first line that is YAML.
func isINI(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if iniSection.MatchString(line) {
			return true
		}
		if yamlLine.MatchString(line) {
			return false
		}
	}
	return false
}

func (f *file) readAnsibleINI() *Error {
	a := f.newAnsible()
	section, kind, number := "ungrouped", "", 0
	for line := range strings.Lines(f.text) {
		number++
		line = strings.TrimSpace(line)
		at := Position{f.path, number}
		switch header := iniSection.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';' || len(a.hosts) > maxHosts || f.full():
		case header != nil:
			section, kind = header[1], header[2]
			a.group(section)
		case kind == "vars":
			key, value, _ := strings.Cut(line, "=")
			a.group(section).vars[strings.TrimSpace(key)] = variable{unquote(strings.TrimSpace(value)), at}
		case kind == "children":
			a.addChild(section, strings.Fields(line)[0])
		default:
			if problem := a.readHostLine(section, line, at); problem != nil {
				return problem
			}
		}
	}
	return a.finish()
}

func (a *ansible) readHostLine(section, line string, at Position) *Error {
	words, err := shlex.Split(line)
	if err != nil || len(words) == 0 {
		return &Error{at, "this line is badly quoted", "close the quote"}
	}
	vars := variables{}
	for _, word := range words[1:] {
		key, value, ok := strings.Cut(word, "=")
		if !ok && templateMark.MatchString(line) {
			return &Error{at, "this line is an unrendered template", "render the file first"}
		}
		if !ok {
			return &Error{at, fmt.Sprintf("cannot read the variables of %q", words[0]), "write each as key=value"}
		}
		if strings.HasPrefix(key, "ansible_") {
			vars[key] = variable{value, at}
		}
	}
	a.addHosts(section, words[0], vars, at)
	return nil
}

func unquote(value string) string {
	if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
		if end := strings.LastIndexByte(value, value[0]); end > 0 {
			return value[1:end]
		}
	}
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}
