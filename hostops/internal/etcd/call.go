package etcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(callEtcd)
	change.Register(compact)
	change.Register(defragment)
	change.Register(disarm)
	change.Register(testWrite)
}

const changeLimit = 15 * time.Second

// maintenanceLimit allows for a database of 8 GiB on a slow disk.
const maintenanceLimit = 10 * time.Minute

func callEtcd(ctx context.Context, h *change.Host, o op.EtcdCall) (op.Result, error) {
	limit := changeLimit
	// A forward's call is not fenced on the host. Fetching the credentials renews
	// the lock, and the call must end before that lapses.
	if client, _ := o.Call(); client.Access != cluster.AccessCurl {
		limit = min(limit, h.Lock.Lapse())
	}
	return op.Result{}, send(ctx, h, o, limit)
}

// compact sends its request three times, so that etcd reports what the compaction has freed.
//
// bbolt keeps the pages that an open read may still see. The first commit after that read frees them, and the second
// counts them. Under NOSPACE etcd may never commit again, and would go on reporting a full database.
// It declines a repeated compaction, but commits first.
func compact(ctx context.Context, h *change.Host, o op.Compact) (op.Result, error) {
	result, err := compactOnce(ctx, h, o)
	for repeat := 0; repeat < 2 && err == nil && ctx.Err() == nil; repeat++ {
		// The pause lets the reads end that were open during the compaction.
		time.Sleep(time.Second)
		// The compaction is done whatever becomes of a repeat, and the receipt must say so.
		_, _ = compactOnce(ctx, h, o)
	}
	return result, err
}

func compactOnce(ctx context.Context, h *change.Host, o op.Compact) (op.Result, error) {
	err := send(ctx, h, o, maintenanceLimit)
	if errors.Is(err, rpctypes.ErrCompacted) {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{}, err
}

// defragment may outlast the lock through a forward. The member then fails every
// other run's linearizable read until it has finished, and so is not counted on.
func defragment(ctx context.Context, h *change.Host, o op.Defragment) (op.Result, error) {
	return op.Result{}, send(ctx, h, o, maintenanceLimit)
}

func disarm(ctx context.Context, h *change.Host, o op.Disarm) (op.Result, error) {
	for _, call := range o.Calls() {
		if _, err := callEtcd(ctx, h, call); err != nil {
			return op.Result{}, err
		}
	}
	return op.Result{}, nil
}

func testWrite(ctx context.Context, h *change.Host, o op.TestWrite) (op.Result, error) {
	_, err := callEtcd(ctx, h, o)
	return op.Result{Change: op.Harmless}, err
}

func send(ctx context.Context, h *change.Host, o op.EtcdCall, limit time.Duration) error {
	client, request := o.Call()
	if client.Access == cluster.AccessCurl {
		curl := withCurlOptions(client.Curl(request), limit)
		found, err := h.Call(ctx, limit, "run_curl", script.Job{Commands: script.Commands{"run_curl": curl}})
		if err != nil {
			return err
		}
		return parseError(found["run_curl"].Stdout)
	}
	credentials, err := h.Run(ctx, changeLimit, credentialsJob(client))
	if err == nil {
		_, err = callByForward(ctx, h.Session, client, credentials, request, limit)
	}
	return err
}

func callByForward(
	ctx context.Context, session *script.Session, client op.EtcdClient, credentials script.Answers,
	request op.EtcdRequest, limit time.Duration,
) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	member, err := openForward(ctx, session.Forwarder(), client.Endpoint, credentials)
	if err != nil {
		return nil, err
	}
	defer member.close()
	reply, err := member.call(ctx, request)
	if err != nil {
		return nil, replyError{change.Failure(script.Printable(err.Error())), rpctypes.Error(err)}
	}
	return reply, nil
}
