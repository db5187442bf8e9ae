package hostops

import (
	"context"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/network"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// Reader looks at one host and changes nothing there. It connects at first use
// and again after Close. It is not safe for concurrent use.
type Reader struct {
	session *script.Session
	prober  *probe.Prober
	listed  inventory.Host
	backups *backup.Opener
}

// Reader returns a reader for a host. An empty distribution is detected.
func (d *Dialer) Reader(host inventory.Host, distribution cluster.Distribution) *Reader {
	session := d.sessions.Session(host)
	return &Reader{session: session, prober: distributions.Prober(session, host, distribution, d.logger), listed: host, backups: d.backups}
}

// Close drops the connection.
func (r *Reader) Close() { r.session.Close() }

// Probe reads the host with one command, within the dialer's timeout. What
// goes wrong is part of the result.
//
// Another command follows only if the first shows that it was told too little: etcd is
// a service of its own, a stopped one has its files in an unusual place, or the configuration
// has changed since this Reader last had it validated.
func (r *Reader) Probe(ctx context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	return r.prober.Probe(ctx, needs)
}

// Recheck reports whether a healthy host is still as it was at the last Probe, which must have had [op.Needs.Recheck].
// With itsTurn, it also asks etcd and the API server. The listing is zero unless it has asked.
// The host that it returns is the earlier one, with the present clock and sizes.
func (r *Reader) Recheck(ctx context.Context, earlier cluster.Host, itsTurn bool) (_ cluster.Host, _ cluster.Listing, unchanged bool) {
	return r.prober.Recheck(ctx, earlier, itsTurn)
}

// Objects asks the Kubernetes API through a host that has been probed.
func (r *Reader) Objects(ctx context.Context, host cluster.Host) cluster.Listing {
	return r.prober.List(ctx, host)
}

// Peers asks a healthy member whether it is connected to the given ones. That tells a
// member that is gone from one that runs on a host outside the inventory. A
// member of which nothing could be learnt is left out.
func (r *Reader) Peers(ctx context.Context, host cluster.Host, members []cluster.Member) []cluster.Peer {
	return etcd.Peers(ctx, r.session, host, members)
}

// Paths tries a new connection from the host to each peer URL, and says why any fails. It is nil if the host could not be asked.
func (r *Reader) Paths(ctx context.Context, host cluster.Host, urls []string) []cluster.PeerPath {
	return network.TryPaths(ctx, r.session, host.Etcd, urls)
}

// Rejections returns the last reason that the host's etcd has logged for turning a peer away, by that peer's address.
func (r *Reader) Rejections(ctx context.Context) map[string]string {
	files, _ := r.prober.Evidence(ctx)
	return logs.Rejections(files["k0s.log"] + files["etcd.log"])
}

// Endpoints asks the external etcd of a probed host, from that host and with its credentials.
func (r *Reader) Endpoints(ctx context.Context, host cluster.Host) []cluster.Endpoint {
	if host.External == nil {
		return nil
	}
	return etcd.AskEndpoints(ctx, r.session, *host.External)
}

// Removed says of each ID whether the host's etcd has ever removed that member.
// An ID of which nothing could be learnt is left out.
func (r *Reader) Removed(ctx context.Context, host cluster.Host, ids []cluster.MemberID) map[cluster.MemberID]bool {
	return etcd.Removed(ctx, r.session, host.Etcd.DataDir, ids)
}

// Contents searches the host's database for the kinds of object that fill it. It is nil if that failed.
func (r *Reader) Contents(ctx context.Context, host cluster.Host) *cluster.Contents {
	return etcd.ReadContents(ctx, r.session, host.Etcd.DataDir)
}

// Worker reads what an upgrade of k0s needs to know of a host that is no controller.
func (r *Reader) Worker(ctx context.Context) cluster.Host {
	return k0s.ReadWorker(ctx, r.session, r.listed)
}

// APIUse asks a k0s controller's API server for the deprecated APIs in use and, if told to, for the Nodes.
func (r *Reader) APIUse(ctx context.Context, host cluster.Host, nodes bool) cluster.UpgradeFacts {
	return k0s.ReadAPIUse(ctx, r.session, host, nodes)
}

// Setup returns a probed host with its Setup. That takes root, even on a host without k0s.
func (r *Reader) Setup(ctx context.Context, host cluster.Host) cluster.Host {
	k0s.ReadSetup(ctx, r.session, r.listed, &host)
	return host
}

// Stored returns a probed host with its Snapshots and, if it has etcd's data, with how far that goes.
// Parts of the database and of the log pass through this machine's memory.
func (r *Reader) Stored(ctx context.Context, host cluster.Host) cluster.Host {
	host.Snapshots, host.Etcd.Staged = etcd.ListSnapshots(ctx, r.session, host.Etcd.DataDir)
	if host.Etcd.HasData {
		host.Etcd.Stored = etcd.ReadStored(ctx, r.session, host.Etcd)
	}
	return host
}

// Watch measures a healthy member's disk, and counts its elections, over an interval.
func (r *Reader) Watch(ctx context.Context, host cluster.Host, interval time.Duration) cluster.Deep {
	return etcd.Watch(ctx, r.session, host, interval)
}

// Hash has a healthy member hash its keys up to a revision. That reads its whole database.
func (r *Reader) Hash(ctx context.Context, host cluster.Host, revision int64) cluster.Hash {
	return etcd.Hash(ctx, r.session, op.EtcdOn(&host), revision, host.Etcd.Status.DBSize)
}

// Evidence returns the end of the host's log and its configuration, by file name, with secrets taken out.
func (r *Reader) Evidence(ctx context.Context) (map[string]string, *cluster.Failure) {
	return r.prober.Evidence(ctx)
}
