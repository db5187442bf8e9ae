package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// programGrace is how long a program has to end once it is told to.
const programGrace = 10 * time.Second

// A Program is the file of --while-down on this machine.
type Program struct {
	plan.Program
	Path string
}

// FindProgram hashes the file, which it looks for in PATH if the name has no folder.
func FindProgram(name string) (*Program, error) {
	path := name
	if found, err := exec.LookPath(name); err == nil {
		path = found
	}
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		hash := sha256.New()
		if _, err = io.Copy(hash, file); err == nil {
			return &Program{plan.Program{Name: filepath.Base(name), SHA256: hex.EncodeToString(hash.Sum(nil))}, path}, nil
		}
	}
	return nil, fmt.Errorf("--while-down: %w; name one file that you can read, since the plan records its SHA-256", err)
}

func (p *Program) checkUnchanged(when string) error {
	if now, err := FindProgram(p.Path); err != nil || now.SHA256 != p.SHA256 {
		return cmp.Or(err, fmt.Errorf("%s has changed %s", p.Path, when))
	}
	return nil
}

// CheckProgram accepts only the program that was reviewed. It is nil if none was given.
func (p *Plan) CheckProgram(program *Program) error {
	wanted := slices.ContainsFunc(p.Clusters, func(c plan.ClusterPlan) bool {
		return slices.ContainsFunc(c.Steps, func(step plan.Step) bool { return step.Rolling != nil && step.Rolling.WhileDown })
	})
	switch {
	case wanted && program == nil:
		name := cmp.Or(p.Program, &plan.Program{Name: "a program"}).Name
		return fmt.Errorf("the plan stops each controller for %s; pass its path with --while-down", name)
	case !wanted && program != nil && p.Steps() > 0:
		return errors.New("the plan has no step for --while-down; make it again with that flag")
	case wanted && p.Program != nil && *p.Program != program.Program:
		return fmt.Errorf("the plan is for %s, and --while-down names %s; pass the program that was reviewed, or make a new plan",
			p.Program, program.Program)
	}
	return nil
}

// A programCall is one run of the operator's program.
type programCall struct {
	op.RunProgram
	program *Program
	cluster cluster.Name
	host    cluster.HostID
	output  io.Writer
	limit   time.Duration
}

// runProgram gives the program no shell, no arguments and no input. ctx ends if the lock is lost.
func runProgram(ctx context.Context, call programCall) error {
	// A rollout takes hours, in which the file may be edited.
	if err := call.program.checkUnchanged("since the run began, and was not run"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, call.limit, fmt.Errorf("the program did not end within %v, which --wait sets", call.limit))
	defer cancel()
	command := exec.CommandContext(ctx, call.program.Path)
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
		// A shell reads its script as it goes. Running a private copy would break one that finds its files through $0.
		return call.program.checkUnchanged("while it ran, so it may have done what was not reviewed")
	}
	// No child of the program may still be at work on the host when the controller starts.
	endChildren()
	return cmp.Or(context.Cause(ctx), err)
}
