package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// The limits are far above real use. They keep a wrong file from costing more
// than a moment and a few hundred megabytes.
const (
	maxFileBytes = 32 << 20
	MaxHosts     = 100_000
	maxNodes     = 2_500_000
	MaxVisits    = 20_000_000
	MaxDepth     = 32
	MaxVarsDepth = 6
	MaxErrors    = 20
)

// Options adjusts Load.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Groups are the Ansible groups that hold the controllers. If empty, the
	// usual names are tried.
	Groups []string
	// Env is the environment for ${VAR}, as os.Environ gives it; nil means that.
	Env []string
	// User and IdentityFile are used for the hosts whose inventory names none.
	// They override ansible.cfg, as Ansible's own flags do.
	User, IdentityFile string
}

// A Loader gathers the clusters, mistakes and warnings of all files.
type Loader struct {
	Options
	Fleet Fleet
	Errs  []*Error
	// Reached gets a cluster's index each time that a file leads to it. An include uses it to find its clusters.
	Reached []int
	// hosts says where each controller was first listed, in each format.
	hosts map[hostKey]Position
}

// NewLoader returns a loader that has read nothing.
func NewLoader(options Options) *Loader {
	return &Loader{Options: options, hosts: map[hostKey]Position{}}
}

// Fail records a mistake, once.
func (l *Loader) Fail(at Position, cause, fix string) {
	err := &Error{Position: at, Cause: cause, Fix: fix}
	if !l.Full() && !slices.ContainsFunc(l.Errs, func(old *Error) bool { return *old == *err }) {
		l.Errs = append(l.Errs, err)
	}
}

// Full reports whether there is no point in reading on.
func (l *Loader) Full() bool { return len(l.Errs) >= MaxErrors || len(l.hosts) > MaxHosts }

// Warn records something that was read and is not used as written.
func (l *Loader) Warn(at Position, message string) {
	// A group's variable is met once for each of its hosts.
	recent := l.Fleet.Warnings[max(0, len(l.Fleet.Warnings)-8):]
	if warning := fmt.Sprintf("%s: %s", at, message); !slices.Contains(recent, warning) && len(l.Fleet.Warnings) < MaxHosts {
		l.Fleet.Warnings = append(l.Fleet.Warnings, warning)
	}
}

// CannotRead names the file only if the error's position does not.
func (l *Loader) CannotRead(path string, from Position, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if from.File == path {
		path = "it"
	}
	l.Fail(from, fmt.Sprintf("cannot read %s: %v", path, err), "check the path and its permissions")
}

// Add takes a cluster into the fleet.
func (l *Loader) Add(c Cluster, workers ...Host) {
	l.CheckHosts(c, workers...)
	slot := l.Reserve()
	l.Fleet.Clusters[slot] = c
}

// Reserve keeps the next place in the fleet. One that is never filled is dropped at the end.
func (l *Loader) Reserve() int {
	l.Reached = append(l.Reached, len(l.Fleet.Clusters))
	l.Fleet.Clusters = append(l.Fleet.Clusters, Cluster{})
	return len(l.Fleet.Clusters) - 1
}

// CheckHosts finds a host that is listed twice. workers are only checked for sharing an
// address with a controller, which is what a forgotten placeholder looks like.
func (l *Loader) CheckHosts(c Cluster, workers ...Host) {
	own := make(map[string]Position, len(c.Hosts))
	for _, h := range c.Hosts {
		if h.Address == "" {
			continue
		}
		id := strings.ToLower(h.ID())
		if first, ok := own[id]; ok {
			l.ListedTwice(h, first)
		} else if first, ok := l.hosts[hostKey{h.Route(), c.Format}]; ok {
			l.ListedTwice(h, first)
		}
		if len(l.hosts) == MaxHosts {
			l.Fail(h.Source, fmt.Sprintf("more than %d hosts", MaxHosts), "split the inventory")
		}
		own[id] = h.Source
		l.hosts[hostKey{h.Route(), c.Format}] = h.Source
	}
	for _, w := range workers {
		if first, ok := own[strings.ToLower(w.ID())]; ok && w.Address != "" {
			l.ListedTwice(w, first)
		}
	}
}

type hostKey struct {
	route  string
	format Format
}

// ListedTwice records that h was already listed at first.
func (l *Loader) ListedTwice(h Host, first Position) {
	l.Fail(h.Source, fmt.Sprintf("host %s is listed twice, also at %s", h.ID(), first),
		"list each host once, and replace any placeholder with the real address")
}

// Route tells hosts apart across clusters, where one private address may be
// many hosts behind different bastions.
func (c Connection) Route() string {
	route := strings.ToLower(c.ID()) + " " + c.ConfigPath + c.Options["hostname"]
	if c.Bastion != nil {
		route += " via " + c.Bastion.Route()
	}
	return route
}
