package ansible

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/inventory/internal/source"

	"github.com/google/shlex"
)

var (
	iniSection = regexp.MustCompile(`^\[([\pL\pN_.` + source.StrayMark + `-]+)(?::([a-zA-Z]\w+))?\]\s*(?:[#;].*)?$`)
	yamlLine   = regexp.MustCompile(`^(---|[-{"'%]|[^=\s]+:(\s|$))`)
	// A host may come before any section.
	hostWithVariables = regexp.MustCompile(`^[^\s#;]+\s+(.*\s)?ansible_\w+=`)
)

// IsINI looks for a section header or a host's variables before the first line that is YAML.
func IsINI(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if iniSection.MatchString(line) {
			return true
		}
		if yamlLine.MatchString(line) {
			return false
		}
		if hostWithVariables.MatchString(line) {
			return true
		}
	}
	return false
}

// ReadINI reads a file for which [IsINI] holds.
func (l *Reader) ReadINI(f *source.File) *source.Error {
	a := l.newAnsible(f)
	section, kind, number := "ungrouped", "", 0
	for line := range strings.Lines(f.Text) {
		number++
		line = strings.TrimSpace(line)
		at := source.Position{File: f.Path, Line: number}
		switch header := iniSection.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';' || len(a.hosts) > source.MaxHosts || f.Full():
		case header != nil && !slices.Contains([]string{"", "hosts", "vars", "children"}, header[2]):
			cause := fmt.Sprintf("a section cannot be of the kind %q", header[2])
			return &source.Error{Position: at, Cause: cause, Fix: "write [group], [group:vars] or [group:children]"}
		case header != nil:
			section, kind = header[1], header[2]
			a.group(section)
		case kind == "vars":
			key, value, _ := strings.Cut(line, "=")
			value = pythonText(strings.TrimSpace(value))
			a.group(section).vars[strings.TrimSpace(key)] = variable{value: value, at: at}
			if strings.HasPrefix(key, "ansible_") {
				f.CheckValue(number, value)
			}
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

func (a *ansible) readHostLine(section, line string, at source.Position) *source.Error {
	words, err := shlex.Split(line)
	if err != nil || len(words) == 0 {
		return &source.Error{Position: at, Cause: "this line is badly quoted", Fix: "close the quote"}
	}
	a.CheckValue(at.Line, strings.Join(words, " "))
	vars := variables{}
	for _, word := range words[1:] {
		key, value, ok := strings.Cut(word, "=")
		if !ok && source.TemplateMark.MatchString(line) {
			return &source.Error{Position: at, Cause: "this line is an unrendered template", Fix: "render the file first"}
		}
		if !ok {
			return &source.Error{Position: at, Cause: fmt.Sprintf("cannot read the variables of %q", words[0]),
				Fix: "write each as key=value"}
		}
		vars[key] = variable{value: pythonText(value), at: at}
	}
	a.addHosts(section, words[0], vars, at)
	return nil
}

var (
	pythonString  = regexp.MustCompile(`^(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*(?:#.*)?$`)
	pythonEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`)
)

// pythonText reads a value as Ansible does in INI: as a Python string if it is one, and else as it stands.
func pythonText(value string) string {
	if !strings.ContainsAny(value, `'"#`) {
		return value
	}
	if m := pythonString.FindStringSubmatch(value); m != nil {
		return pythonEscapes.Replace(m[1] + m[2])
	}
	value, _, _ = strings.Cut(value, " #")
	return source.Unquote(strings.TrimSpace(value))
}
