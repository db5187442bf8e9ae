package cli

import (
	"context"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/inventory"
)

// lookFlags are those of a command that reads a fleet and changes nothing, and
// so can work from a saved look as well.
type lookFlags struct {
	connectFlags
	from string
}

func (l *lookFlags) register(a *app, cmd *cobra.Command) {
	l.connectFlags.register(a, cmd)
	cmd.Flags().StringVar(&l.from, "from", "", "read this `file` from 'audit --save' and contact no host")
}

// fleet gives the selected clusters. With --from, an inventory is optional and
// lends only its plays and ignore rules.
func (l *lookFlags) fleet(a *app) (*inventory.Fleet, error) {
	switch {
	case l.from == "":
		return l.load(a)
	case len(l.paths) == 0:
		return &inventory.Fleet{}, nil
	}
	return l.loadAll(a)
}

func (l *lookFlags) observe(
	ctx context.Context, a *app, fleet *inventory.Fleet, options agent.ObserveOptions,
) (*agent.Observations, error) {
	if l.from != "" {
		saved, err := readFile(a, l.from, agent.ReadObservations)
		if err != nil {
			return nil, err
		}
		return saved.Select(l.selection)
	}
	reach, err := l.agent(a)
	if err != nil {
		return nil, err
	}
	defer reach.Close()
	return reach.Observe(ctx, fleet, options)
}
