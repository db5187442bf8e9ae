package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/op"
)

// uploadsAtOnce is low, so that each upload gets enough of the operator's bandwidth to meet its time limit.
const uploadsAtOnce = 8

// A hostJobs is one host's part of an [op.Each], and how it went.
type hostJobs struct {
	id     cluster.HostID
	jobs   []op.Op
	result op.Result
	err    error
}

// doEach lets every host finish, whatever becomes of the others.
func (c *liveCluster) doEach(ctx context.Context, jobs op.Each) (op.Result, error) {
	var all []*hostJobs
	var group errgroup.Group
	group.SetLimit(c.survey.agent.slots.count())
	for _, job := range jobs {
		i := slices.IndexFunc(all, func(w *hostJobs) bool { return w.id == job.Host })
		if i < 0 {
			i, all = len(all), append(all, &hostJobs{id: job.Host, result: op.Result{Change: op.AlreadyDone}})
		}
		all[i].jobs = append(all[i].jobs, job.Op)
		switch job.Op.(type) {
		case op.StageBinary, op.PlaceBundle:
			group.SetLimit(uploadsAtOnce)
		}
	}
	for _, work := range all {
		group.Go(func() error {
			work.err = c.doJobs(ctx, work)
			return nil
		})
	}
	_ = group.Wait()
	return sumUp(all)
}

// doJobs locks a worker only for its jobs. The controllers' locks keep other runs out, and a fleet has too many workers to renew each.
func (c *liveCluster) doJobs(ctx context.Context, work *hostJobs) error {
	changer := c.lock.changers[work.id]
	if worker, listed := c.survey.worker(work.id); changer == nil && listed {
		changer = c.survey.agent.dialer.Changer(worker, c.lock.claim)
		// A lock that is not released lapses.
		defer changer.Unlock(context.WithoutCancel(ctx)) //nolint:errcheck
		if err := c.lock.lockHost(ctx, work.id, changer); err != nil {
			return op.Blocked(err)
		}
	} else if changer == nil {
		return op.Blocked(errors.New("nothing was sent, since muster does not hold its lock"))
	}
	for _, o := range work.jobs {
		result, err := changer.Do(ctx, o, c.lock.changers)
		work.result = op.Result{Change: min(work.result.Change, result.Change), Detail: result.Detail}
		if err != nil {
			return err
		}
	}
	return nil
}

// sumUp counts the step as blocked only if no host was changed.
func sumUp(all []*hostJobs) (op.Result, error) {
	sum := op.Result{Change: op.AlreadyDone}
	var faults []string
	blocked := true
	for _, work := range all {
		sum.Change = min(sum.Change, work.result.Change)
		if work.err != nil {
			faults = append(faults, fmt.Sprintf("on %s, %v", work.id, work.err))
			blocked = blocked && errors.Is(work.err, op.ErrBlocked)
		}
	}
	if len(all) == 1 {
		sum.Detail = all[0].result.Detail
	}
	if len(faults) == 0 {
		return sum, nil
	}
	err := errors.New(strings.Join(faults, "; "))
	if blocked && sum.Change != op.Changed {
		return op.Result{Change: op.Harmless}, op.Blocked(err)
	}
	return sum, err
}
