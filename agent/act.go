package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops"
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
	// starts is set if k0s must come up on the step's host before there is anything to confirm.
	starts bool
	// refusal is set on a step that changes no cluster, whose failure is therefore a refusal.
	refusal plays.RefusalCode
	// limit is how long the cluster may take to confirm.
	limit time.Duration
}

// act builds the command from the step's typed fields, from the guard's args,
// and from the host as it was just seen. The step's own Command is never read.
func (r *run) act(ctx context.Context, step plays.Step, d plays.Decision) effect {
	changer := r.locks.changers[step.Host]
	if changer == nil {
		return effect{err: fmt.Errorf("%s is not locked", step.Host), blind: true}
	}
	e, host := effect{changes: true, limit: r.brief}, *r.obs.Host(step.Host)
	switch step.Action {
	case plays.ActionSnapshot:
		var sum string
		sum, e.found, e.err = changer.Snapshot(ctx, host, step.Path)
		e.note, e.changes, e.refusal = fmt.Sprintf("%s, SHA-256 %s", step.Path, sum), false, plays.RefusedSnapshot
	case plays.ActionMoveLeader:
		successor := r.obs.Host(step.Helper).Etcd.Status.MemberID
		e.note, e.err = fmt.Sprintf("%s no longer leads", step.MemberID), changer.MoveLeader(ctx, host, successor)
	case plays.ActionRemoveMember:
		count := len(r.standing().Identity.Members)
		e.note = fmt.Sprintf("%s has left: %d members before, %d after", step.MemberID, count, count-1)
		if step.PeerAddress != "" {
			e.err = changer.Leave(ctx, host, step.PeerAddress)
		} else {
			e.err = changer.RemoveMember(ctx, host, step.MemberID)
		}
	case plays.ActionRestart:
		e.note, e.limit = "the member is healthy, and its object reads Joined with the right ID", r.startWait
		e.starts, e.err = true, changer.Restart(ctx, host)
	case plays.ActionStart:
		e.note, e.err = "k0s is starting", changer.Restart(ctx, host)
	case plays.ActionStop, plays.ActionAbandonJoin:
		e.note, e.err = "k0s is stopped, and will not start at boot", changer.Stop(ctx, host)
	case plays.ActionDeleteObject:
		return r.delete(ctx, changer, host, step)
	case plays.ActionSetAside:
		kept, err := changer.SetAside(ctx, host, d.Args)
		e.note, e.err = "kept as "+strings.Join(kept, ", "), err
	case plays.ActionRemediateMachine:
		e.note, e.err = step.Resource.String()+" is annotated", changer.Manage(ctx, *r.cluster.Management, d.Args)
	case plays.ActionSaveMachine:
		e.note, e.changes, e.refusal = "saved as "+step.Path, false, plays.RefusedMachine
		e.err = changer.SaveMachine(ctx, host, step.Resource.Name, step.Replacement.NewMachine, step.Path)
	case plays.ActionCreateMachine, plays.ActionLiftGuard, plays.ActionRestoreGuard, plays.ActionRedeploy, plays.ActionRestoreDesired:
		// Each of these may set off a rollout, in which the API drops out.
		e.note, e.err, e.limit = "the API server confirms it", changer.Kubectl(ctx, host, d.Args), r.starting
	case plays.ActionRestoreFile:
		return r.restoreFile(ctx, changer, host, step)
	case plays.ActionForceReboot:
		e.note, e.err, e.blind = "the forcefile is in place", changer.ForceReboot(ctx, host), true
	default:
		return r.actToRejoin(ctx, changer, step, d)
	}
	return e
}

// delete names an EtcdMember by the UID and version that the guard has just judged.
func (r *run) delete(ctx context.Context, changer hostChanger, host cluster.Host, step plays.Step) effect {
	resource, version, items := step.Resource, "", r.obs.Objects.Items
	listed := resource.Kind == cluster.KindEtcdMember
	if i := slices.IndexFunc(items, func(o cluster.Object) bool { return o.Name == resource.Name }); i >= 0 && listed {
		resource.UID, version = items[i].UID, items[i].ResourceVersion
	}
	existed, err := changer.Delete(ctx, host, resource, version)
	found := err == nil && !existed
	e := effect{note: resource.String() + " is gone", err: err, found: found, changes: !found, blind: !listed, limit: r.brief}
	if step.Replacement != nil {
		e.blind, e.limit = false, r.starting
	}
	return e
}

// restoreFile fetches the content now, since a plan must not hold it.
func (r *run) restoreFile(ctx context.Context, changer hostChanger, host cluster.Host, step plays.Step) effect {
	config, err := r.readers[r.lister].MachineConfig(ctx, r.obs.Hosts[r.lister], step.Config)
	if err != nil {
		return effect{err: fmt.Errorf("%w: %w", hostops.ErrDeclined, err)}
	}
	kept, err := changer.RestoreFile(ctx, host, config, step.Path)
	e := effect{note: step.Path + " is as the config has it", err: err, changes: true, limit: r.brief}
	if kept != "" {
		e.note += "; the old one is " + kept
	}
	return e
}
