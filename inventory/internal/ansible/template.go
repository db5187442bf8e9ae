package ansible

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"muster/inventory/internal/source"
)

// This file and expression.go evaluate the part of Jinja that needs only variables and the environment.
// A Jinja library would run loops from an untrusted file, and render an undefined variable as an empty string.
// Here both are errors, since a wrong address would send muster to another machine.

// A value is text, or has items, or is missing.
type value struct {
	text string
	item func(key string) (value, error)
	// missing says why there is no value. It is an error only if no default takes its place.
	missing error
	// blank marks an unset environment variable, which Jinja takes for defined and empty.
	blank bool
}

// maxRendered is far more than any address, path or list of ssh arguments.
const maxRendered = 1 << 14

// These weigh text and options against the other work that MaxVisits bounds.
const (
	bytesPerVisit   = 4
	visitsPerOption = 8
)

var errUnsupported = errors.New("only Ansible can work that template out")

// textOf gives the text of a variable, with its template worked out.
func (s *scope) textOf(v variable, depth int) (string, error) {
	result, err := s.valueOf(v, depth)
	if err != nil {
		return "", err
	}
	return result.asText()
}

func (v value) isMissing() bool { return v.missing != nil }

func (v value) asText() (string, error) {
	if v.item != nil {
		return "", errors.New("it is a list or a mapping")
	}
	return v.text, v.missing
}

func (s *scope) valueOf(v variable, depth int) (value, error) {
	switch {
	case v.encrypted:
		return value{}, errors.New("its value is encrypted")
	case v.tree != nil:
		return value{item: func(key string) (value, error) { return s.itemOf(v, key, depth) }}, nil
	case v.literal || !strings.Contains(v.value, "{"):
		return value{text: v.value}, nil
	case depth > source.MaxDepth || s.Visits > source.MaxVisits || len(v.value) > maxRendered:
		return value{}, errors.New("its variables form a loop, or are too many")
	case strings.Contains(v.value, "{%") || strings.Contains(v.value, "{#"):
		return value{}, errUnsupported
	}
	s.Visits += 1 + len(v.value)/bytesPerVisit
	var rendered value
	for rest := v.value; ; {
		before, after, opens := strings.Cut(rest, "{{")
		rendered.text += before
		if !opens {
			return rendered, nil
		}
		inner, tail, closes := strings.Cut(after, "}}")
		result, err := s.evaluate(inner, depth+1)
		if err == nil && (!closes || len(rendered.text) > maxRendered) {
			err = errUnsupported
		}
		// A template that is one expression and nothing else keeps its type, so it may be a list or a mapping.
		if err != nil || rest == v.value && before+tail == "" {
			return result, err
		}
		if rendered, err = joined(rendered, result); err != nil || rendered.isMissing() {
			return rendered, err
		}
		rest = tail
	}
}

func (s *scope) itemOf(v variable, key string, depth int) (value, error) {
	tree := (&source.File{Loader: s.Loader, Path: v.at.File, LastKeyWins: true}).Node(v.tree)
	s.Visits += len(v.tree.Content)
	if tree.IsList() {
		items := tree.Items()
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			return s.valueOf(variableOf(items[i]), depth+1)
		}
	} else if item, has := readVariables(tree)[key]; has {
		return s.valueOf(item, depth+1)
	}
	return undefined(key), nil
}

func undefined(name string) value { return value{missing: fmt.Errorf("%s is not defined", name)} }

func joined(a, b value) (value, error) {
	for _, v := range []value{a, b} {
		if v.isMissing() {
			return value{missing: v.missing}, nil
		}
		if v.item != nil || len(v.text) > maxRendered {
			return value{}, errUnsupported
		}
	}
	return value{text: a.text + b.text}, nil
}

// lookUp finds a variable among those that Ansible sets by itself, and then among the host's.
func (s *scope) lookUp(name string, depth int) (value, error) {
	switch name {
	case "inventory_hostname":
		return value{text: s.name}, nil
	case "inventory_hostname_short":
		return value{text: strings.Split(s.name, ".")[0]}, nil
	case "inventory_dir":
		path, err := filepath.Abs(filepath.Dir(s.at.File))
		return value{text: path}, err
	case "playbook_dir":
		path, err := filepath.Abs(s.playbooks)
		return value{text: path}, err
	case "hostvars":
		return value{item: func(host string) (value, error) { return s.hostVariables(host, depth), nil }}, nil
	case "groups":
		return value{item: func(group string) (value, error) { return s.members(group), nil }}, nil
	}
	if v, set := s.find(name); set {
		return s.valueOf(v, depth)
	}
	switch vault, hidden := s.find(encryptedFile); {
	case name == "ansible_host":
		return value{text: s.name}, nil
	case name == "ansible_user" && s.User != "":
		return value{text: s.User}, nil
	case hidden && !strings.HasPrefix(name, "ansible_"):
		// A default must not stand in for a value that may be in that file.
		return value{}, fmt.Errorf("%s may be in %s, which is encrypted", name, vault.at)
	}
	return undefined(name), nil
}

func (s *scope) hostVariables(host string, depth int) value {
	if s.hosts[host] == nil {
		return undefined("the host " + host)
	}
	return value{item: func(name string) (value, error) { return s.scopeOf(host).lookUp(name, depth+1) }}
}

func (s *scope) members(group string) value {
	if s.groups[group] == nil || group == "all" {
		return undefined("the group " + group)
	}
	return value{item: func(index string) (value, error) {
		hosts := s.groups[group].hosts
		if len(hosts) == 0 {
			hosts = s.hostsOf([]string{group})
			s.Visits += len(hosts)
		}
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(hosts) {
			return value{text: hosts[i]}, nil
		}
		return value{}, errUnsupported
	}}
}
