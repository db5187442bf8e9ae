package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/inventory"
)

const inventoryVariable = "MUSTER_INVENTORY"

// fleetFlags say which clusters a command is about.
type fleetFlags struct {
	paths     []string
	reading   inventory.Options
	selection inventory.Selection
	// fromEnvironment is set if paths are those of MUSTER_INVENTORY.
	fromEnvironment bool
}

func (f *fleetFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.paths, "inventory", "i", nil,
		"inventory `file`, folder, glob or - for stdin; repeats (default $"+inventoryVariable+")")
	clusterFlag(cmd, &f.selection.Clusters)
	excludeFlag(cmd, &f.selection.Excluded)
	flags.StringVar(&f.selection.Labels, "select", "", "only clusters with these `labels`, as kubectl writes them")
	flags.StringSliceVar(&f.reading.Groups, "group", nil, "Ansible `group` that holds the controllers; repeats")
	flags.StringVar(&f.reading.User, "user", "", "`name` to log in as, where the inventory gives none")
	flags.StringVar(&f.reading.IdentityFile, "identity-file", "", "private key `file`, where the inventory gives none")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(f.paths) == 0 {
			f.paths = slices.DeleteFunc(filepath.SplitList(os.Getenv(inventoryVariable)), func(path string) bool { return path == "" })
			f.fromEnvironment = len(f.paths) > 0
		}
		// An empty --select is most likely an unset variable in a script, so it must not select the whole fleet.
		if flags.Changed("select") && f.selection.Labels == "" {
			return errors.New("--select is empty; leave it out to mean every cluster")
		}
		if key := f.reading.IdentityFile; key != "" && !strings.HasPrefix(key, "~") {
			if _, err := os.Stat(key); err != nil {
				return fmt.Errorf("--identity-file: %w; check the path", err)
			}
		}
		return nil
	}
}

// loadAll reads the inventories, and reports what it passed over.
func (f *fleetFlags) loadAll(a *app) (*inventory.Fleet, error) {
	if len(f.paths) == 0 {
		return nil, errors.New("no inventory given; name a file or folder with -i, or in " + inventoryVariable)
	}
	fleet, err := untilInterrupted(a, func() (*inventory.Fleet, error) {
		options := f.reading
		options.Stdin = a.In
		return agent.LoadFleet(f.paths, options)
	})
	if err != nil && f.fromEnvironment {
		return nil, fmt.Errorf("%w\nthat inventory is the one in %s", err, inventoryVariable)
	}
	if err != nil {
		return nil, err
	}
	const most = 10
	for _, warning := range fleet.Warnings[:min(len(fleet.Warnings), most)] {
		a.warn(warning)
	}
	if more := len(fleet.Warnings) - most; more > 0 {
		a.warn("and " + report.Count(more, "more warning"))
	}
	if n := len(fleet.PassedOver); n > 0 {
		a.warn("passed over " + report.Count(n, "file") + " that muster does not know as inventories, such as " + fleet.PassedOver[0])
	}
	return fleet, nil
}

func (f *fleetFlags) load(a *app) (*inventory.Fleet, error) {
	fleet, err := f.loadAll(a)
	if err != nil {
		return nil, err
	}
	return fleet.Select(f.selection)
}
