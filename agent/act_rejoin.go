package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"muster/hostops"
	"muster/plays"
)

// actToRejoin is act for the steps that only rejoin has.
func (r *run) actToRejoin(ctx context.Context, changer hostChanger, step plays.Step, d plays.Decision) effect {
	e, host := effect{changes: true, limit: r.brief}, *r.obs.Host(step.Host)
	switch step.Action {
	case plays.ActionCheckJoin:
		e.note, e.changes, e.refusal = fmt.Sprintf("there is room, and %d connections get through", len(d.Routes)), false, plays.RefusedJoinBlocked
		if e.err = changer.CheckRoom(ctx, host, r.obs.Host(step.Helper).Etcd.Status.DBSize); e.err == nil {
			e.err = r.checkRoutes(ctx, d.Routes)
		}
	case plays.ActionRequireToken:
		e.note, e.err = "the service reads "+plays.DefaultTokenFile, changer.AddTokenFile(ctx, host, plays.DefaultTokenFile)
	case plays.ActionDrain:
		e.changes, e.err = changer.Drain(ctx, host, step.Resource.Name, d.Args, time.Duration(step.Return.DrainSeconds)*time.Second)
		e.note, e.found, e.blind = step.Resource.String()+" has no pods to move", !e.changes, true
	case plays.ActionUncordon:
		e.changes, e.err = changer.Uncordon(ctx, host, step.Resource.Name)
		e.note, e.found, e.blind = step.Resource.String()+" has no cordon of muster's", !e.changes, true
	case plays.ActionSetHostname:
		e.note, e.err = "the host is named "+step.Return.Hostname, changer.SetHostname(ctx, host, step.Return.Hostname, d.Args)
	case plays.ActionJoin:
		e.note = "a member with a new ID votes and has caught up, and its object is right"
		// Where an earlier run has started k0s, this one only waits.
		if e.starts, e.limit = true, r.startWait; host.Service.Active {
			break
		}
		if err := r.checkRoutes(ctx, d.Routes); err != nil {
			return effect{err: err, refusal: plays.RefusedJoinBlocked}
		}
		// Whatever became of these, no join has begun.
		if err := r.readyToJoin(ctx, changer, step); err != nil {
			return effect{err: fmt.Errorf("%w: %w", hostops.ErrDeclined, err)}
		}
		e.err = changer.Restart(ctx, host)
	case plays.ActionRevokeToken:
		e.note, e.err = "the token is no longer valid", changer.InvalidateToken(ctx, host, step.Return.Hostname)
	case plays.ActionRemoveNewcomer:
		e.note, e.err = fmt.Sprintf("%s has left", d.Member), changer.RemoveMember(ctx, host, d.Member)
	default:
		e.err, e.blind = fmt.Errorf("unknown action %q", step.Action), true
	}
	return e
}

func (r *run) readyToJoin(ctx context.Context, changer hostChanger, step plays.Step) error {
	host, sponsor := *r.obs.Host(step.Host), r.locks.changers[step.Helper]
	if sponsor == nil {
		return fmt.Errorf("%s is not locked", step.Helper)
	}
	if err := sponsor.HandToken(ctx, *r.obs.Host(step.Helper), changer, host); err != nil {
		return err
	}
	return changer.Enable(ctx, host)
}

func (r *run) checkRoutes(ctx context.Context, routes []plays.Route) error {
	var mu sync.Mutex
	var faults []string
	r.each(func(int) bool { return true }, func(i int, reader hostReader) {
		for _, route := range routes {
			if route.From != r.obs.Hosts[i].ID {
				continue
			}
			state := knock(ctx, reader, route)
			if state == hostops.PortOpen {
				continue
			}
			if state == hostops.PortUnknown {
				state = "untried: the host did not answer, or has neither curl nor SSH forwarding"
			}
			mu.Lock()
			faults = append(faults, fmt.Sprintf("%s to %s is %s", route.From, route.URL, state))
			mu.Unlock()
		}
	})
	if slices.Sort(faults); len(faults) > 0 {
		return fmt.Errorf("the way from %s", strings.Join(faults, "; from "))
	}
	return nil
}

// knocks is how often a route is tried. A load balancer in front of the join
// port may pass a connection to the very controller that is down.
const knocks = 3

// knock says PortOpen if the route will do.
func knock(ctx context.Context, reader hostReader, route plays.Route) (state hostops.PortState) {
	for range knocks {
		state = reader.Knock(ctx, route.URL)
		if state == hostops.PortOpen || state == hostops.PortRefused && !route.Listening {
			return hostops.PortOpen
		}
	}
	return state
}
