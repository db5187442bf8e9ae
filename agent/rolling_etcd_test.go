package agent

import (
	"slices"
	"testing"

	"muster/internal/lab"
	"muster/internal/plan"
)

func TestEachControllerOfThePracticeFleetGoesDownOnceAndAlone(t *testing.T) {
	t.Parallel()
	for command, request := range map[string]plan.Request{"restart": restartAll, "reboot": rebootAll} {
		t.Run(command, func(t *testing.T) {
			b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
			members := b.memberIDs(c)
			writes := c.Write()
			c.Around(func(change lab.Change, do func()) {
				if slices.ContainsFunc(c.Hosts, func(h *lab.Host) bool { return !h.Voting() }) {
					t.Errorf("%q was sent while a controller was down", change.Command)
				}
				do()
			})
			p := b.plan(6, request)
			b.applies(p, plan.Applied)
			b.applies(p, plan.Unchanged)

			got := slices.Sorted(slices.Values(sent(c, command)))
			if want := slices.Sorted(slices.Values(hostIDs(c.Hosts...))); !slices.Equal(got, want) {
				t.Errorf("the command went to %v, want %v", got, want)
			}
			if now := b.memberIDs(c); !slices.Equal(now, members) {
				t.Errorf("the members were %v, and are %v", members, now)
			}
			if err := writes(); err != nil {
				t.Error(err)
			}
			b.finds()
		})
	}
}
