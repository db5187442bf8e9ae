package agent

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/hostops"
	"muster/internal/op"
	"muster/internal/store"
	"muster/inventory"
)

// Options configures an Agent. The zero value is usable.
type Options struct {
	// Connect is how hosts are reached. Its Logger is the agent's too.
	Connect hostops.Options
	// Parallel is how many hosts are read at once. The default suits the limit
	// on open files.
	Parallel int
	// Progress, if set, is called as each host has been read, one call at a time.
	Progress func(done, total int)
}

// Agent reaches a fleet. It is safe for concurrent use.
type Agent struct {
	dialer   dialer
	log      hclog.Logger
	progress func(done, total int)
	slots    slots
	timing   timing
	stores   store.Options
	// program is [runProgram], except in the tests that put a cluster in memory.
	program func(context.Context, programCall) error
	// backUp is [takeBackup], with the same exception.
	backUp func(context.Context, *Agent, inventory.Cluster, op.TakeBackup) (string, error)
}

// timing is how long apply waits for what.
type timing struct {
	// lapse is how long a lock outlasts its holder; it is renewed four times as often.
	lapse time.Duration
	// poll is the pause between two looks at a cluster.
	poll time.Duration
	// election covers an election, and the five seconds in which etcd declines removals.
	election time.Duration
	// startup covers a start of k0s, which gives up by itself after two minutes.
	startup time.Duration
	// maxAge is how old the facts about a healthy member may be when a step is begun.
	maxAge time.Duration
}

// New returns an agent that has connected to nothing yet. Close it after use.
func New(options Options) *Agent {
	if options.Connect.Logger == nil {
		options.Connect.Logger = hclog.NewNullLogger()
	}
	return &Agent{
		dialer:   sshDialer{hostops.NewDialer(options.Connect)},
		log:      options.Connect.Logger,
		progress: options.Progress,
		slots:    newSlots(options.Parallel),
		timing:   defaultTiming(options.Connect.Timeout),
		stores:   store.Options{Timeout: options.Connect.Timeout},
		program:  runProgram,
		backUp:   takeBackup,
	}
}

func defaultTiming(timeout time.Duration) timing {
	return timing{
		lapse:    15 * time.Second,
		poll:     500 * time.Millisecond,
		election: 20 * time.Second,
		startup:  3 * time.Minute,
		maxAge:   max(timeout, hostops.DefaultTimeout) / 3,
	}
}

// Close ends the connections that hosts share.
func (a *Agent) Close() { a.dialer.Close() }

// operator names who runs this process, for locks and receipts.
func operator() string {
	name := os.Getenv("SUDO_USER")
	if u, err := user.Current(); err == nil && name == "" {
		name = u.Username
	}
	host, _ := os.Hostname()
	return cmp.Or(name, "unknown") + "@" + host
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
