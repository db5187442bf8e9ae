package cli

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/inventory"
)

// readFlags are those of a command that reads a fleet and changes nothing.
// Such a command can also work from the observations that `audit --save` wrote.
type readFlags struct {
	connectFlags
	from string
	// beforeObserving, if set, is called with the agent that then observes, so that no password is asked for twice.
	beforeObserving func(*agent.Agent) error
}

func (l *readFlags) register(a *app, cmd *cobra.Command) {
	l.connectFlags.register(a, cmd)
	cmd.Flags().StringVar(&l.from, "from", "", "read this `file` from 'audit --save' and contact no host")
}

// fleet returns the selected clusters.
// With --from, an inventory is optional, and only its plays and ignore rules are used.
func (l *readFlags) fleet(a *app) (*inventory.Fleet, error) {
	switch {
	case l.from == "":
		return l.load(a)
	case len(l.paths) == 0:
		return &inventory.Fleet{}, nil
	}
	return l.loadAll(a)
}

func (l *readFlags) observe(
	ctx context.Context, a *app, fleet *inventory.Fleet, options agent.ObserveOptions,
) (*agent.Observations, error) {
	reach, err := l.agent(a)
	if err != nil {
		return nil, err
	}
	defer reach.Close()
	if l.beforeObserving != nil {
		if err := l.beforeObserving(reach); err != nil {
			return nil, err
		}
	}
	if l.from == "" {
		if len(fleet.Clusters) > largeFleet {
			setGCPercent(50)
		}
		return reach.Observe(ctx, fleet, options)
	}
	setGCPercent(25)
	saved, err := readFile(a, l.from, agent.ReadObservations)
	if err != nil {
		return nil, err
	}
	return saved.Select(l.selection)
}

// largeFleet is the number of clusters from which their observations fill more memory than the program itself.
const largeFleet = 500

// setGCPercent trades processor time for memory, unless the user has set GOGC.
// A fleet's observations all stay live, so Go's default would let the heap grow to twice their size.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
