package change

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// CheckRoutes has all hosts try at once. Each tries its own routes in turn,
// because a session runs one job at a time.
func (h *Host) CheckRoutes(ctx context.Context, routes []op.Route) error {
	byHost := map[cluster.HostID][]op.Route{}
	for _, route := range routes {
		byHost[route.From] = append(byHost[route.From], route)
	}
	faults := make(chan string, len(routes))
	var hosts sync.WaitGroup
	for id, own := range byHost {
		from, err := h.Peer(id)
		if err != nil {
			faults <- fmt.Sprintf("%s is untried: %s", id, err)
			continue
		}
		hosts.Go(func() {
			for _, route := range own {
				if fault := tryRoute(ctx, from.Session, route); fault != "" {
					faults <- fmt.Sprintf("%s to %s is %s", id, route.URL, fault)
				}
			}
		})
	}
	hosts.Wait()
	close(faults)
	var all []string
	for fault := range faults {
		all = append(all, fault)
	}
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	return fmt.Errorf("the way from %s", strings.Join(all, "; from "))
}

// attempts is how often a route is tried. A load balancer in front of the join
// port may pass a connection to the very controller that is down.
const attempts = 3

// tryRoute says what is wrong with a route. It returns "" if the route is good.
func tryRoute(ctx context.Context, session *script.Session, route op.Route) string {
	var state cluster.PathState
	for range attempts {
		state = network.TryConnection(ctx, session, route.URL)
		if state == cluster.PathOpen || state == cluster.PathRefused && !route.Listening {
			return ""
		}
	}
	if state == cluster.PathUnknown {
		return "untried: the host did not answer, or has neither curl nor SSH forwarding"
	}
	return string(state)
}
