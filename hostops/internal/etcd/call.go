package etcd

import (
	"context"
	"time"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(callEtcd) }

const changeLimit = 15 * time.Second

func callEtcd(ctx context.Context, h *change.Host, o op.EtcdCall) (op.Result, error) {
	client, request := o.Call()
	send := changeByForward
	if client.Access == cluster.AccessCurl {
		send = changeByCurl
	}
	reply, err := send(ctx, h, client, request)
	if err != nil {
		return op.Result{}, err
	}
	return op.Result{}, parseError(reply)
}

func changeByCurl(ctx context.Context, h *change.Host, client op.EtcdClient, request op.EtcdRequest) ([]byte, error) {
	curl := withCurlOptions(client.Curl(request), changeLimit)
	found, err := h.Call(ctx, changeLimit, "run_curl", script.Job{Commands: script.Commands{"run_curl": curl}})
	return found["run_curl"].Stdout, err
}

func changeByForward(ctx context.Context, h *change.Host, client op.EtcdClient, request op.EtcdRequest) ([]byte, error) {
	credentials, err := h.Run(ctx, changeLimit, credentialsJob(client))
	if err != nil {
		return nil, err
	}
	// Fetching the credentials renewed the lock. The call must end before that lapses.
	ctx, cancel := context.WithTimeout(ctx, min(changeLimit, h.Lock.Lapse()))
	defer cancel()
	member, err := openForward(ctx, h.Session.Forwarder(), client.Endpoint, credentials)
	if err != nil {
		return nil, err
	}
	defer member.close()
	reply, err := member.call(ctx, request)
	if err != nil {
		return nil, change.Failure(script.Printable(err.Error()))
	}
	return reply, nil
}
