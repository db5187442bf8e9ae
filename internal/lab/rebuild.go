package lab

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// forceFailed is there if the last etcd that was run by hand has ended without getting ready.
const forceFailed = "/.force-failed"

// forceEtcd is `etcd --force-new-cluster`. The interpreter has no signals, so it stops by itself once it is ready.
func (p *process) forceEtcd(ctx context.Context) int {
	dir, _ := p.option("--data-dir")
	config := embed.NewConfig()
	config.Dir = p.host.Path(dir)
	config.ForceNewCluster = slices.Contains(p.args, "--force-new-cluster")
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.TickMs, config.ElectionMs = 20, 200
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenClientUrls = config.ListenPeerUrls
	p.host.remove(forceFailed)
	e, err := embed.StartEtcd(config)
	if err != nil {
		return p.check(errors.Join(err, p.host.WriteFile(forceFailed, "")))
	}
	select {
	case <-e.Server.ReadyNotify():
	case <-ctx.Done():
	}
	e.Close()
	return p.print("ready to serve client requests")
}

// kill answers for the etcd of [process.forceEtcd].
func (p *process) kill(context.Context) int { return map[bool]int{true: 1}[p.host.exists(forceFailed)] }

// takeRealURL is for a member that muster has built. That has the URL which its host only appears to have.
func (h *Host) takeRealURL(ctx context.Context, e *embed.Etcd) error {
	own := e.Server.Cluster().Member(e.Server.MemberID())
	if own == nil || own.PeerURLs[0] != h.peerURL() {
		return nil
	}
	h.alone.Store(false)
	own.PeerURLs = []string{h.realPeerURL()}
	_, err := e.Server.UpdateMember(ctx, *own)
	return err
}
