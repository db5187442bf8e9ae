package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/plays"
)

// An effect is what came of sending a step's command.
type effect struct {
	// note says what the step has done, once it is confirmed.
	note string
	err  error
	// changes is set if the cluster may have been changed.
	changes bool
	// found is set if the command found its work done.
	found bool
	// blind is set if observing cannot tell whether a failed command worked.
	blind bool
	// limit is how long the cluster may take to confirm.
	limit time.Duration
}

// act builds the command from the step's typed fields and from the host as it
// was just seen. The step's own Command is never read.
func (r *run) act(ctx context.Context, step plays.Step) effect {
	e := effect{changes: true, limit: r.brief}
	if step.Action == plays.ActionAwaitMembers {
		return effect{note: "the members are healthy", limit: r.starting}
	}
	changer := r.locks.changers[step.Host]
	if changer == nil {
		return effect{err: fmt.Errorf("%s is not locked", step.Host), blind: true}
	}
	host := *r.obs.Host(step.Host)
	switch step.Action {
	case plays.ActionSnapshot:
		var sum string
		sum, e.found, e.err = changer.Snapshot(ctx, host, step.Path)
		e.note, e.changes = fmt.Sprintf("%s, SHA-256 %s", step.Path, sum), false
	case plays.ActionMoveLeader:
		e.note, e.err = fmt.Sprintf("%s no longer leads", step.MemberID), changer.MoveLeader(ctx, host, step.Successor)
	case plays.ActionRemoveMember:
		e.note = fmt.Sprintf("%s has left: %d members before, %d after", step.MemberID, len(step.Before.Members), len(step.After.Members))
		if step.PeerAddress != "" {
			e.err = changer.Leave(ctx, host, step.PeerAddress)
		} else {
			e.err = changer.RemoveMember(ctx, host, step.MemberID)
		}
	case plays.ActionRestart:
		e.note, e.limit = "the member is healthy, and its object reads Joined with the right ID", r.starting
		e.err = changer.Restart(ctx, host)
	case plays.ActionStart:
		e.note, e.err = "k0s is starting", changer.Restart(ctx, host)
	case plays.ActionStop:
		e.note, e.err = "k0s is stopped, and will not start at boot", changer.Stop(ctx, host)
	case plays.ActionDeleteObject:
		existed, err := changer.Delete(ctx, host, step.Kind, r.objectOf(step))
		e.note, e.err, e.blind = fmt.Sprintf("%s %s is gone", step.Kind, step.Name), err, step.Kind != cluster.KindEtcdMember
		e.found = err == nil && !existed
		e.changes = !e.found
	default:
		e.err, e.blind = fmt.Errorf("unknown action %q", step.Action), true
	}
	return e
}

// objectOf returns the object as the guard has just judged it.
func (r *run) objectOf(step plays.Step) cluster.Object {
	items := r.obs.Objects.Items
	if i := slices.IndexFunc(items, func(o cluster.Object) bool { return o.Name == step.Name }); i >= 0 && step.Kind == cluster.KindEtcdMember {
		return items[i]
	}
	return cluster.Object{Name: step.Name}
}
