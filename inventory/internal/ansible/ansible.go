package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"muster/inventory/internal/source"
)

// An ansible is an Ansible inventory: one file in any of its syntaxes, or several that were merged.
type ansible struct {
	*source.File
	reader *Reader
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
	at     source.Position
	groups []string
	// vars has a layer for each place that gives the host variables. The hosts of a range share theirs.
	vars []variables
	// port is the one in "host:port". Ansible takes it only where the host is first named.
	port string
}

func (l *Reader) newAnsible(f *source.File) *ansible {
	return &ansible{File: f, reader: l, groups: map[string]*group{}, hosts: map[string]*ansibleHost{}}
}

func (a *ansible) group(name string) *group {
	if a.groups[name] == nil {
		a.groups[name] = &group{vars: variables{}}
		a.order = append(a.order, name)
	}
	return a.groups[name]
}

func (a *ansible) addChild(parent, child string) {
	p, c := a.group(parent), a.group(child)
	p.children = append(p.children, child)
	c.parents = append(c.parents, parent)
}

// addHosts adds a host, or a range of them, to a group.
func (a *ansible) addHosts(groupName, pattern string, vars variables, at source.Position) {
	var layers []variables
	if len(vars) > 0 {
		layers = append(layers, vars)
	}
	for _, name := range ExpandRange(a.File, pattern, at) {
		a.Visits++
		if len(a.hosts) > source.MaxHosts || a.Visits > source.MaxVisits {
			a.Fail(at, fmt.Sprintf("more than %d hosts", source.MaxHosts), "split the inventory")
			return
		}
		h := ansibleHost{at: at, vars: layers}
		if host, port, err := net.SplitHostPort(name); err == nil && !source.TemplateMark.MatchString(name) {
			h.port = port
			// Ansible treats two ports of one address as one host. They are kept apart here, or a voter would be hidden.
			if first := a.hosts[host]; first == nil || first.port == "" || first.port == port {
				name = host
			}
		}
		if name == "" {
			a.Fail(at, "this host has no name", "put its name or its address first")
			return
		}
		a.addHost(groupName, name, h)
	}
}

func (a *ansible) addHost(groupName, name string, named ansibleHost) {
	h := a.hosts[name]
	if h == nil {
		h = &ansibleHost{at: named.at, port: named.port}
		a.hosts[name] = h
	}
	h.vars = append(h.vars, named.vars...)
	a.Visits += len(named.vars)
	if g := a.group(groupName); !slices.Contains(h.groups, groupName) {
		h.groups = append(h.groups, groupName)
		g.hosts = append(g.hosts, name)
	}
}

// merge adds a later file of the same inventory, whose variables win.
func (a *ansible) merge(later *ansible) {
	for _, name := range later.order {
		g := later.groups[name]
		maps.Copy(a.group(name).vars, g.vars)
		for _, child := range g.children {
			a.addChild(name, child)
		}
		for _, host := range g.hosts {
			h := later.hosts[host]
			a.addHost(name, host, ansibleHost{at: h.at, port: h.port})
		}
	}
	for name, h := range later.hosts {
		a.hosts[name].vars = append(a.hosts[name].vars, h.vars...)
	}
}

// hostRange matches [FIRST:LAST] or [FIRST:LAST:STEP]. Groups 1 and 2 are numbers, 3 and 4 are letters, and 5 is the step.
var hostRange = regexp.MustCompile(`\[(?:(\d{0,9}):(\d{1,9})|([a-zA-Z]):([a-zA-Z]))(?::([1-9]\d{0,8}))?\]`)

// ExpandRange turns cp[01:03] into cp01, cp02 and cp03.
func ExpandRange(f *source.File, pattern string, at source.Position) []string {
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
	if len(f.Errs) > 0 && f.Visits > source.MaxHosts {
		return nil
	}
	if len(pattern) > 300 {
		f.Fail(at, "this range is longer than any host name", "correct it")
		return nil
	}
	rest := ExpandRange(f, pattern[place[1]:], at)
	if first > last || ((last-first)/step+1)*len(rest) > source.MaxHosts {
		f.Fail(at, fmt.Sprintf("the range in %q is backwards, or makes more than %d hosts", pattern, source.MaxHosts), "correct it")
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

const (
	controllerWords = `controller|control[-_]?plane|master|manager`
	// ranks are how playbooks tell the controller that starts the cluster from those that join it.
	ranks = `init|initial|first|primary|bootstrap|others?|secondary|additional|extra|rest|remaining|join|joining`
)

var (
	// controllerGroups matches the names that playbooks give their control plane.
	controllerGroups = regexp.MustCompile(
		`(?i)^((k0s|k8s|kube|kubernetes|mke|ucp|` + ranks + `)[-_]?){0,2}(` + controllerWords + `)s?([-_]?(nodes?|` + ranks + `))?$`)
	// mayBeControllers also matches ingress_controllers and db_masters.
	mayBeControllers = regexp.MustCompile(`(?i)` + controllerWords)
	workerGroups     = regexp.MustCompile(`(?i)^((k0s|k8s|kube|kubernetes|mke)[-_]?)?workers?([-_]?nodes?)?$`)
	// etcdGroups matches Kubespray's name for the voters, which need not be on the control plane.
	etcdGroups = regexp.MustCompile(`(?i)^etcd([-_]?(nodes?|servers?|hosts?|cluster))?$`)
)

func (a *ansible) groupsThat(fit func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(a.order), func(name string) bool { return !fit(name) })
}

// holdsControllers goes by --group, or else by the usual names.
func (a *ansible) holdsControllers(group string) bool {
	if len(a.Groups) > 0 {
		return slices.Contains(a.Groups, group) || slices.Contains(a.Groups, "all")
	}
	return controllerGroups.MatchString(group)
}

// controllers lists the hosts of the control plane, and those that are only in a group for etcd.
func (a *ansible) controllers() (plane, etcdOnly []string) {
	seen := map[string]bool{}
	plane = a.unseenHostsOf(a.groupsThat(a.holdsControllers), seen)
	if len(a.Groups) > 0 {
		return plane, nil
	}
	return plane, a.unseenHostsOf(a.groupsThat(etcdGroups.MatchString), seen)
}

func (a *ansible) noControllers() *source.Error {
	problem := &source.Error{
		Position: source.Position{File: a.Path, Line: 1}, Cause: "this Ansible inventory has no hosts in a controller group",
		Fix: "name the group with --group",
	}
	if empty := a.groupsThat(a.holdsControllers); len(empty) > 0 {
		problem.Cause = fmt.Sprintf("the group %s has no hosts", empty[0])
		problem.Fix = "list the controllers in it, or name another group with --group"
	}
	// Only so many are tried, since each costs a walk of its descendants.
	others := slices.DeleteFunc(slices.Clone(a.order[:min(len(a.order), 20)]),
		func(g string) bool { return len(a.hostsOf([]string{g})) == 0 })
	if len(others) > 0 {
		problem.Fix += "; these have hosts: " + strings.Join(others, ", ")
	}
	return problem
}

// warnOfOtherControllers names each group that sounds like controllers, and has a host that was not taken for one.
func (a *ansible) warnOfOtherControllers(taken []string) {
	seen := map[string]bool{}
	for _, name := range taken {
		seen[name] = true
	}
	for _, group := range a.groupsThat(mayBeControllers.MatchString) {
		if left := slices.IndexFunc(a.groups[group].hosts, func(name string) bool { return !seen[name] }); left >= 0 {
			a.Warn(a.hosts[a.groups[group].hosts[left]].at,
				fmt.Sprintf("the group %s is not taken for controllers. If it has some, name every such group with --group", group))
		}
	}
}

// hostsOf lists the hosts of the groups and of all their descendants, once each.
func (a *ansible) hostsOf(groups []string) []string {
	return a.unseenHostsOf(groups, map[string]bool{})
}

// unseenHostsOf is hostsOf without the hosts in seenHost, to which it adds those that it returns.
func (a *ansible) unseenHostsOf(groups []string, seenHost map[string]bool) (names []string) {
	seenGroup := map[string]bool{}
	for queue := slices.Clone(groups); len(queue) > 0; queue = queue[1:] {
		g := a.groups[queue[0]]
		if seenGroup[queue[0]] || g == nil {
			continue
		}
		seenGroup[queue[0]] = true
		queue = append(queue, g.children...)
		for _, name := range g.hosts {
			if !seenHost[name] {
				seenHost[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}
