package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// programGrace is how long a program has to end once it is told to.
const programGrace = 10 * time.Second

// CheckProgram wants an [ApplyOptions.WhileDown] exactly if the plan has steps for one,
// since that is what was reviewed.
func (p *Plan) CheckProgram(program string) error {
	wanted := slices.ContainsFunc(p.Clusters, func(c plan.ClusterPlan) bool {
		return slices.ContainsFunc(c.Steps, func(step plan.Step) bool { return step.Rolling != nil && step.Rolling.WhileDown })
	})
	switch {
	case wanted && program == "":
		return errors.New("the plan stops each controller for a program, which it does not name; pass --while-down PROGRAM")
	case !wanted && program != "" && p.Steps() > 0:
		return errors.New("the plan has no step for --while-down; make it again with that flag")
	}
	return nil
}

// stepsOf gives the ith cluster's plan, with the time that tells this plan's records from another's.
func (p *Plan) stepsOf(i int) plan.ClusterPlan {
	planned := p.Clusters[i]
	planned.Steps = slices.Clone(planned.Steps)
	for k := range planned.Steps {
		if step := &planned.Steps[k]; step.Rolling != nil {
			step.Rolling = new(*step.Rolling)
			step.Rolling.PlanMade = p.CreatedAt
		}
	}
	return planned
}

// A programCall is one run of the operator's program.
type programCall struct {
	op.RunProgram
	path    string
	cluster cluster.Name
	host    cluster.HostID
	output  io.Writer
	limit   time.Duration
}

// runProgram gives the program no shell, no arguments and no input. ctx ends if the lock is lost.
func runProgram(ctx context.Context, call programCall) error {
	ctx, cancel := context.WithTimeoutCause(ctx, call.limit, fmt.Errorf("the program did not end within %v, which --wait sets", call.limit))
	defer cancel()
	command := exec.CommandContext(ctx, call.path)
	command.Env = append(os.Environ(),
		"MUSTER_CLUSTER="+string(call.cluster), "MUSTER_HOST="+string(call.host),
		"MUSTER_ADDRESS="+call.Address, "MUSTER_HOSTNAME="+call.Hostname)
	command.Stdout = call.output
	command.Stderr = call.output
	command.WaitDelay = programGrace
	endChildren := detach(command)
	err := command.Run()
	// ErrWaitDelay follows a program that has succeeded, and left a process with its output, as ssh's ControlPersist does.
	if ctx.Err() == nil && (err == nil || errors.Is(err, exec.ErrWaitDelay)) {
		return nil
	}
	// None of them may still be at work on the host when its controller starts.
	endChildren()
	return cmp.Or(context.Cause(ctx), err)
}
