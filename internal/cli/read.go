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
}

func (r *readFlags) register(a *app, cmd *cobra.Command) {
	r.connectFlags.register(a, cmd)
	cmd.Flags().StringVar(&r.from, "from", "", "read this `file` from 'audit --save' and contact no host")
}

// fleet returns the selected clusters.
// With --from, an inventory is optional, and only its plays and ignore rules are used.
func (r *readFlags) fleet(a *app) (*inventory.Fleet, error) {
	switch {
	case r.from == "":
		return r.load(a)
	case len(r.paths) == 0:
		return &inventory.Fleet{}, nil
	}
	return r.loadAll(a)
}

// saved returns the observations of --from, or nil without that flag.
func (r *readFlags) saved(a *app) (*agent.Observations, error) {
	if r.from == "" {
		return nil, nil
	}
	setGCPercent(savedFleetGCPercent)
	saved, err := readFile(a, r.from, agent.ReadObservations)
	if err != nil {
		return nil, err
	}
	return saved.Select(r.selection)
}

func (r *readFlags) observe(
	ctx context.Context, a *app, fleet *inventory.Fleet, options agent.ObserveOptions,
) (*agent.Observations, error) {
	if r.from != "" {
		return r.saved(a)
	}
	reach, err := r.agent(a)
	if err != nil {
		return nil, err
	}
	defer reach.Close()
	saveMemoryFor(fleet)
	return reach.Observe(ctx, fleet, options)
}

const (
	// largeFleet is the number of clusters from which their observations fill more memory than the program itself.
	largeFleet          = 500
	largeFleetGCPercent = 50
	// savedFleetGCPercent keeps the audit of 30,000 saved clusters under 400 MB. At 25 that takes 460 MB, and a fifth less time.
	savedFleetGCPercent = 12
)

func saveMemoryFor(fleet *inventory.Fleet) {
	if len(fleet.Clusters) > largeFleet {
		setGCPercent(largeFleetGCPercent)
	}
}

// setGCPercent trades processor time for memory, unless the user has set GOGC.
// A fleet's observations all stay live, so Go's default would let the heap grow to twice their size.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
