// Package change finds the handler of an operation, and gives it a locked host
// to work on. It also handles the operations that need only a shell.
package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// Host is a host whose lock this run holds.
type Host struct {
	ID      cluster.HostID
	Session *script.Session
	Lock    *script.Lock
	Backups *backup.Opener
	// Others gives another locked host of the cluster, or nil.
	Others func(cluster.HostID) *Host
}

// Peer returns the locked host with that ID, which may be this one.
func (h *Host) Peer(id cluster.HostID) (*Host, error) {
	if id == h.ID {
		return h, nil
	}
	if peer := h.Others(id); peer != nil {
		return peer, nil
	}
	return nil, fmt.Errorf("this run does not hold the lock of %s", id)
}

// Run runs a job under the lock. Its error says nothing of how the job's commands ended.
func (h *Host) Run(ctx context.Context, limit time.Duration, job script.Job) (script.Answers, error) {
	return h.Lock.Run(ctx, h.Session, limit, job)
}

// Call runs a job under the lock, and then the shell function that it names.
// The function's answer bears the same name, and its failure is an error.
func (h *Host) Call(ctx context.Context, limit time.Duration, function string, job script.Job) (script.Answers, error) {
	job.Privileged += "\nask " + function + " " + function
	found, err := h.Run(ctx, limit, job)
	if err != nil {
		return found, err
	}
	return found, Outcome(found, function)
}

// Outcome returns an error unless the named command ran and succeeded.
func Outcome(found script.Answers, name string) error {
	answer, ran := found[name]
	switch {
	case !ran:
		return fmt.Errorf("the host did not run %s", name)
	case answer.Exit != 0:
		return Failure(answer.Complaint())
	}
	return nil
}

// Failure turns a program's complaint into an error.
// The error is [op.ErrDeclined] if it quotes etcd's refusal to change the membership, since nothing has happened then.
func Failure(complaint string) error {
	err := errors.New(complaint)
	if strings.Contains(complaint, "etcdserver: unhealthy cluster") || strings.Contains(complaint, "which is in sync with leader") {
		return Declined(err)
	}
	return err
}

// Declined marks err as [op.ErrDeclined].
func Declined(err error) error { return fmt.Errorf("%w: %w", op.ErrDeclined, err) }
