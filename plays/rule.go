package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// A rule is all that there is to know about an action. Only judge is required.
type rule struct {
	judge func(*roll, Step) Decision
	// pending says what of the step's effect is missing; "" once it is all there.
	// It is nil where the step's own command is the only witness.
	pending func(*roll, Step) string
	// project changes an observation into the one that the step would leave.
	project func(*roll, Step)
	// args gives Decision.Args.
	args func(*roll, Step) []string
	// command writes the step as a person would type it on the step's host, as root.
	command func(*roll, Step) string
}

// apiRule is the rule of an action that is one call of kubectl on the step's host.
func apiRule(judge func(*roll, Step) Decision, pending func(*roll, Step) string, args func(*roll, Step) []string) rule {
	return rule{
		pending: pending, args: args,
		judge: func(r *roll, step Step) Decision {
			if d := r.mayCallAPI(step); d.Ruling != Go {
				return d
			}
			return judge(r, step)
		},
		command: func(r *roll, step Step) string { return kubectlCommand(r.obs.Host(step.Host), args(r, step)...) },
	}
}

// awaitRule is the rule of an action that only waits.
func awaitRule(pending func(*roll, Step) string, project func(*roll, Step)) rule {
	return rule{pending: pending, project: project, judge: func(r *roll, step Step) Decision {
		if pending(r, step) == "" {
			return done("there is nothing left to wait for")
		}
		return proceed()
	}}
}

// rejoinRule is a rule whose steps are nothing without their Return and their host.
func rejoinRule(inner rule) rule {
	judge, pending := inner.judge, inner.pending
	unread := func(r *roll, step Step) bool {
		return slices.ContainsFunc([]cluster.HostID{step.Host, step.Helper}, func(id cluster.HostID) bool {
			return r.obs.Host(id) == nil || id == step.Host && r.obs.Host(id).Failure != nil
		})
	}
	inner.judge = func(r *roll, step Step) Decision {
		switch {
		case step.Return == nil || step.Host != step.Return.Host && step.Host != step.Helper:
			return refuse(RefusedWrongPlay, "make a new plan", "refusing to %s in this play", step.deed())
		case unread(r, step):
			return refuse(RefusedUnseen, "let muster reach that host", "refusing to %s: %s could not be read", step.deed(), step.Host).briefly()
		}
		return judge(r, step)
	}
	inner.pending = func(r *roll, step Step) string {
		switch {
		case step.Return == nil || unread(r, step):
			return fmt.Sprintf("%s cannot be read", step.Host)
		case pending == nil:
			return ""
		}
		return pending(r, step)
	}
	return inner
}

func ruleFor(action Action) (rule, bool) {
	r, ok := map[Action]rule{
		ActionSnapshot:     {judge: judgeSnapshot, command: snapshotCommand},
		ActionMoveLeader:   {judge: judgeMoveLeader, pending: pendingMoveLeader, command: moveLeaderCommand},
		ActionRemoveMember: {judge: judgeRemoval, pending: pendingRemoval, project: projectRemoval, command: removalCommand},
		ActionStop:         {judge: judgeStop, pending: pendingStop, project: projectStop, command: stopCommand},
		ActionRestart:      {judge: judgeRestart, pending: pendingRestart, project: projectRestart, command: restartCommand},
		ActionStart:        {judge: judgeStart, pending: pendingStart, project: projectStart, command: restartCommand},
		ActionAwaitMembers: awaitRule(pendingAwait, projectAwait),
		ActionDeleteObject: {judge: judgeDelete, pending: pendingDelete, project: projectDelete, command: deleteCommand},
		ActionSetAside:     {judge: judgeSetAside, pending: pendingSetAside, project: projectSetAside, args: pathsToSetAside, command: setAsideCommand},

		ActionCheckJoin: rejoinRule(rule{judge: judgeCheckJoin, command: described("df on the data directory; a connection to each port, from each side")}),
		ActionRequireToken: rejoinRule(rule{
			judge: judgeRequireToken, pending: pendingRequireToken, project: projectRequireToken,
			command: described("append --token-file=" + DefaultTokenFile + " to the service's command line, keeping a copy"),
		}),
		ActionDrain:    rejoinRule(rule{judge: judgeDrain, args: drainArgs, command: drainCommand}),
		ActionUncordon: rejoinRule(rule{judge: judgeUncordon, command: uncordonCommand}),
		ActionSetHostname: rejoinRule(rule{
			judge: judgeSetHostname, pending: pendingSetHostname, project: projectSetHostname, args: setHostnameArgs, command: setHostnameCommand,
		}),
		ActionJoin:           rejoinRule(rule{judge: judgeJoin, pending: pendingJoin, project: projectJoin, command: joinCommand}),
		ActionRevokeToken:    rejoinRule(rule{judge: judgeRevokeToken, pending: pendingRevokeToken, command: revokeTokenCommand}),
		ActionRemoveNewcomer: rejoinRule(rule{judge: judgeRemoveNewcomer, pending: pendingRemoveNewcomer, command: removeNewcomerCommand}),
		ActionAbandonJoin:    rejoinRule(rule{judge: judgeAbandonJoin, pending: pendingStop, command: stopCommand}),

		ActionRemediateMachine: {judge: judgeRemediate, pending: pendingRemediate, args: remediateArgs, command: remediateCommand},
		ActionAwaitReplacement: awaitRule(pendingReplacement, nil),

		ActionSaveMachine:   {judge: judgeSaveMachine, command: saveMachineCommand},
		ActionCreateMachine: apiRule(judgeCreateMachine, pendingCreateMachine, createMachineArgs),
		ActionLiftGuard:     apiRule(judgeLiftGuard, pendingLiftGuard, liftGuardArgs),
		ActionRestoreGuard:  apiRule(judgeRestoreGuard, pendingRestoreGuard, restoreGuardArgs),
		ActionRedeploy:      apiRule(judgeRedeploy, pendingRedeploy, redeployArgs),

		ActionRestoreFile:    {judge: judgeRestoreFile, pending: pendingRestoreFile, command: restoreFileCommand},
		ActionRestoreDesired: apiRule(judgeRestoreDesired, pendingRestoreDesired, restoreDesiredArgs),
		ActionForceReboot:    {judge: judgeForceReboot, command: forceRebootCommand},
		ActionAwaitNode:      awaitRule(pendingNode, nil),
	}[action]
	return r, ok
}

// Known reports whether this release can carry the action out.
func (a Action) Known() bool {
	_, ok := ruleFor(a)
	return ok
}
