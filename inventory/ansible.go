package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// controllerGroups matches the names that playbooks give their control plane.
var controllerGroups = regexp.MustCompile(
	`(?i)^((k0s|k8s|kube|kubernetes|mke|ucp|init|initial)[-_]?)?(controller|control[-_]?plane|master|manager)s?([-_]?nodes?)?$`)

// An ansible is an Ansible inventory, from either of its syntaxes.
type ansible struct {
	*file
	groups map[string]*group
	hosts  map[string]*ansibleHost
	// order keeps the groups as the file lists them.
	order []string
}

type group struct {
	hosts             []string
	children, parents []string
	vars              variables
}

type ansibleHost struct {
	at     Position
	groups []string
	vars   variables
}

type variables map[string]variable

type variable struct {
	value string
	at    Position
}

func (f *file) newAnsible() *ansible {
	return &ansible{file: f, groups: map[string]*group{}, hosts: map[string]*ansibleHost{}}
}

func (a *ansible) group(name string) *group {
	if a.groups[name] == nil {
		a.groups[name], a.order = &group{vars: variables{}}, append(a.order, name)
	}
	return a.groups[name]
}

func (a *ansible) addChild(parent, child string) {
	p, c := a.group(parent), a.group(child)
	p.children, c.parents = append(p.children, child), append(c.parents, parent)
}

// addHosts adds a host, or a range of them, to a group.
func (a *ansible) addHosts(groupName, pattern string, vars variables, at Position) {
	g := a.group(groupName)
	for _, name := range a.expandRange(pattern, at) {
		if a.visits++; len(a.hosts) > maxHosts || a.visits > maxVisits {
			a.fail(at, fmt.Sprintf("more than %d hosts", maxHosts), "split the inventory")
			return
		}
		h := a.hosts[name]
		if h == nil {
			h = &ansibleHost{at: at}
			a.hosts[name] = h
		}
		if h.vars == nil && len(vars) > 0 {
			h.vars = variables{}
		}
		maps.Copy(h.vars, vars)
		if !slices.Contains(h.groups, groupName) {
			h.groups, g.hosts = append(h.groups, groupName), append(g.hosts, name)
		}
	}
}

var hostRange = regexp.MustCompile(`\[(?:(\d{1,9}):(\d{1,9})|([a-zA-Z]):([a-zA-Z]))(?::([1-9]\d{0,8}))?\]`)

// expandRange turns cp[01:03] into cp01, cp02 and cp03.
func (a *ansible) expandRange(pattern string, at Position) []string {
	place := hostRange.FindStringIndex(pattern)
	if place == nil {
		return []string{pattern}
	}
	m := hostRange.FindStringSubmatch(pattern)
	first, _ := strconv.Atoi(m[1])
	last, _ := strconv.Atoi(m[2])
	step, _ := strconv.Atoi(cmp.Or(m[5], "1"))
	format := "%0" + strconv.Itoa(len(m[1])) + "d"
	if m[3] != "" {
		first, last, format = int(m[3][0]), int(m[4][0]), "%c"
	}
	if len(pattern) > 300 || len(a.errs) > 0 && a.visits > maxHosts {
		return nil
	}
	rest := a.expandRange(pattern[place[1]:], at)
	if first > last || ((last-first)/step+1)*len(rest) > maxHosts {
		a.fail(at, fmt.Sprintf("the range in %q is backwards, or makes more than %d hosts", pattern, maxHosts), "correct it")
		return nil
	}
	var names []string
	for i := first; i <= last && len(rest) > 0; i += step {
		for _, tail := range rest {
			names = append(names, pattern[:place[0]]+fmt.Sprintf(format, i)+tail)
		}
	}
	return names
}

// finish makes one cluster of the hosts in the controller groups.
func (a *ansible) finish() *Error {
	chosen := slices.DeleteFunc(slices.Clone(a.order), func(name string) bool {
		return !slices.Contains(a.Groups, name) && (len(a.Groups) > 0 || !controllerGroups.MatchString(name))
	})
	if slices.Contains(a.Groups, "all") {
		chosen = a.order
	}
	names := a.hostsOf(chosen)
	if len(names) == 0 {
		return &Error{
			Position: Position{Line: 1}, Cause: "this Ansible inventory has no hosts in a controller group",
			Fix: "name the group with --group; there are: " + strings.Join(a.order[:min(len(a.order), 20)], ", "),
		}
	}
	c := Cluster{Source: Position{a.path, 1}}
	a.readVarsFolders()
	// Hosts in the same groups inherit the same variables.
	inherited := map[string]variables{}
	for _, name := range names {
		h := a.hosts[name]
		key := strings.Join(h.groups, "\n")
		if inherited[key] == nil {
			inherited[key] = a.inherit(h.groups)
		}
		if !a.full() {
			c.Hosts = append(c.Hosts, a.host(name, h, inherited[key]))
		}
	}
	a.add(c)
	return nil
}

// hostsOf lists the hosts of the groups and of all their descendants, once each.
func (a *ansible) hostsOf(groups []string) []string {
	var names []string
	seenGroup, seenHost := map[string]bool{}, map[string]bool{}
	for queue := slices.Clone(groups); len(queue) > 0; queue = queue[1:] {
		if seenGroup[queue[0]] {
			continue
		}
		seenGroup[queue[0]] = true
		g := a.groups[queue[0]]
		queue = append(queue, g.children...)
		for _, name := range g.hosts {
			if !seenHost[name] {
				seenHost[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// inherit merges group variables as Ansible does: all, then parents before
// children, and groups of one depth by name.
func (a *ansible) inherit(groups []string) variables {
	depths := map[string]int{"all": -1}
	var depth func(name string, level int) int
	depth = func(name string, level int) int {
		if _, known := depths[name]; !known {
			depths[name] = 0
			for _, parent := range a.groups[name].parents {
				if level < maxDepth {
					depths[name] = max(depths[name], depth(parent, level+1)+1)
				}
			}
		}
		return depths[name]
	}
	for _, name := range groups {
		depth(name, 0)
	}
	merged := variables{}
	for _, name := range slices.SortedFunc(maps.Keys(depths), func(x, y string) int {
		return cmp.Or(cmp.Compare(depths[x], depths[y]), cmp.Compare(x, y))
	}) {
		maps.Copy(merged, a.group(name).vars)
	}
	return merged
}
