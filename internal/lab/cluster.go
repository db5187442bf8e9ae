package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// The two k0s releases that the stand-in can be.
const (
	// ByName looks an object's member up by its lower-cased name.
	ByName = "v1.34.3+k0s.0"
	// ByID has the fix.
	ByID = "v1.35.5+k0s.0"
)

// Spec describes a cluster to start.
type Spec struct {
	Name string
	// Version is ByName unless set.
	Version string
	Hosts   []HostSpec
	// StartDelay is how long k0s takes from etcd's start to writing its object.
	StartDelay time.Duration
	// Slowdown multiplies the time between two heartbeats, and between two looks at the objects.
	Slowdown uint8
	// Unguarded switches etcd's own checks on membership changes off, so that
	// only muster's stand between a removal and the loss of quorum.
	Unguarded bool
}

// HostSpec describes a controller.
type HostSpec struct {
	Hostname string
	// DataDir is /var/lib/k0s unless set.
	DataDir string
	// PeerPort is 2380 unless set. On any other, `k0s etcd leave` cannot name the member.
	PeerPort int
	// Bare is a host without k0s.
	Bare                       bool
	OpenRC, Doas               bool
	NoSudo, NoCurl, NoForwards bool
}

// Named returns plain hosts with the given names.
func Named(hostnames ...string) []HostSpec {
	specs := make([]HostSpec, len(hostnames))
	for i, name := range hostnames {
		specs[i].Hostname = name
	}
	return specs
}

// Change is a command that changes a cluster, as its host received it.
type Change struct {
	Host *Host
	// User is the SSH user who sent it.
	User    string
	Command string
}

// Cluster is one practice control plane.
type Cluster struct {
	// Hosts are those in the inventory.
	Hosts []*Host

	fleet   *Fleet
	spec    Spec
	network int

	mu sync.Mutex
	// strays are members' hosts that the inventory does not list.
	strays  []*Host
	changes []Change
	around  func(Change, func())
}

// Add starts a healthy cluster. It may be called for several at once.
func (f *Fleet) Add(spec Spec) (*Cluster, error) {
	spec.Version = cmp.Or(spec.Version, ByName)
	spec.Slowdown = max(spec.Slowdown, 1)
	f.mu.Lock()
	f.networks++
	c := &Cluster{fleet: f, spec: spec, network: f.networks}
	f.mu.Unlock()
	var founders []*Host
	for _, hostSpec := range spec.Hosts {
		h, err := c.newHost(hostSpec)
		if err != nil {
			return nil, err
		}
		if c.Hosts = append(c.Hosts, h); !hostSpec.Bare {
			founders = append(founders, h)
		}
	}
	authority, err := newAuthority()
	if err = errors.Join(err, f.register(c)); err != nil {
		return nil, err
	}
	for i, h := range founders {
		// Only the first controller has no join token in its service.
		if err := errors.Join(h.install(i > 0), h.trust(authority)); err != nil {
			return nil, err
		}
		h.startWith(bootstrap{peers: peerList(founders)})
	}
	f.work.Go(c.reconcile)
	return c, c.AwaitReady(founders...)
}

func peerList(hosts []*Host) string {
	var peers []string
	for _, h := range hosts {
		peers = append(peers, h.realPeerURL())
	}
	return strings.Join(peers, ",")
}

// AwaitReady waits until k0s has started on the hosts and written their objects.
func (c *Cluster) AwaitReady(hosts ...*Host) error {
	return c.fleet.eventually(func(ctx context.Context) error {
		for _, h := range hosts {
			if run := h.current(); run == nil || !run.ready.Load() {
				return fmt.Errorf("k0s on %s is not ready", h.Hostname())
			}
			if _, err := h.members(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Cluster) all() []*Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Concat(c.Hosts, c.strays)
}

// Changes lists every change that has arrived over SSH, locks aside.
func (c *Cluster) Changes() []Change {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.changes)
}

// Around wraps each change that arrives. The change happens if, and when, the
// wrapper calls do.
func (c *Cluster) Around(wrapper func(change Change, do func())) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.around = wrapper
}

// change runs a command that changes the cluster, and returns its exit status.
func (p *process) change(command func() int) int {
	c, exit := p.host.cluster, killedStatus
	change := Change{p.host, p.user, strings.Join(p.args, " ")}
	do := func() {
		c.mu.Lock()
		c.changes = append(c.changes, change)
		c.mu.Unlock()
		exit = command()
	}
	c.mu.Lock()
	around := c.around
	c.mu.Unlock()
	if around == nil {
		do()
	} else {
		around(change, do)
	}
	return exit
}

// Member is a member as etcd itself has it.
type Member struct {
	// ID is in hexadecimal.
	ID, Name string
	Learner  bool
	Host     *Host
	number   uint64
}

// throughQuorum calls f with each host of the original cluster whose etcd is
// up, until one succeeds.
func (c *Cluster) throughQuorum(ctx context.Context, f func(context.Context, *Host) error) error {
	err := errors.New("no etcd runs")
	for _, h := range c.all() {
		if e := h.etcd(); e != nil && h.Voting() && e.Server.Lead() != 0 && !isLearner(e) {
			if err = f(ctx, h); err == nil {
				return nil
			}
		}
	}
	return err
}

func (c *Cluster) eventually(f func(context.Context, *Host) error) error {
	return c.fleet.eventually(func(ctx context.Context) error { return c.throughQuorum(ctx, f) })
}

// Members gives the linearizable member list.
func (c *Cluster) Members() (members []Member, err error) {
	err = c.eventually(func(ctx context.Context, h *Host) (err error) {
		members, err = h.members(ctx)
		return err
	})
	return members, err
}
