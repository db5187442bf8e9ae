package agent

import (
	"context"
	"io"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
	"muster/inventory"
)

// A dialer is the agent's way to hosts. It is hostops over SSH, except in the
// tests that put a cluster in memory behind it.
type dialer interface {
	Reader(inventory.Host, cluster.Distribution) hostReader
	Changer(inventory.Host, op.Claim) hostChanger
	Machines(context.Context, inventory.Management) *cluster.Management
	InspectSnapshot(ctx context.Context, host *inventory.Host, path string) (cluster.Snapshot, error)
	OpenPlanned(ctx context.Context, host *inventory.Host, planned *cluster.Snapshot) *cluster.FileCheck
	Close()
}

// A hostReader has the methods of [hostops.Reader] that a survey uses.
type hostReader interface {
	Probe(context.Context, op.Needs) (cluster.Host, cluster.Listing)
	Recheck(ctx context.Context, earlier cluster.Host, itsTurn bool) (_ cluster.Host, _ cluster.Listing, unchanged bool)
	Objects(context.Context, cluster.Host) cluster.Listing
	Peers(context.Context, cluster.Host, []cluster.Member) []cluster.Peer
	Paths(ctx context.Context, host cluster.Host, urls []string) []cluster.PeerPath
	Rejections(context.Context) map[string]string
	Endpoints(context.Context, cluster.Host) []cluster.Endpoint
	Removed(context.Context, cluster.Host, []cluster.MemberID) map[cluster.MemberID]bool
	Contents(context.Context, cluster.Host) *cluster.Contents
	Worker(context.Context) cluster.Host
	APIUse(ctx context.Context, host cluster.Host, nodes bool) cluster.UpgradeFacts
	MachineConfig(ctx context.Context, host cluster.Host, name string) (*hostops.MachineConfig, error)
	Compare(context.Context, cluster.Host, *hostops.MachineConfig) cluster.Daemon
	Setup(context.Context, cluster.Host) cluster.Host
	Stored(context.Context, cluster.Host) cluster.Host
	CheckFiles(context.Context, op.RestoreFiles) *cluster.FileCheck
	CheckDatabase(ctx context.Context, host cluster.Host, folder string) error
	Manifests(context.Context, cluster.Host) (hostops.Manifests, error)
	Backup(context.Context, hostops.BackupJob, io.Writer) (hostops.Proof, error)
	Watch(context.Context, cluster.Host, time.Duration) cluster.Deep
	Hash(ctx context.Context, host cluster.Host, revision int64) cluster.Hash
	Evidence(context.Context) (map[string]string, *cluster.Failure)
	Close()
}

// A hostChanger is a [hostops.Changer].
type hostChanger interface {
	Lock(context.Context) error
	Unlock(context.Context) error
	// Do takes the other locked hosts too, since a join needs its sponsor.
	Do(ctx context.Context, o op.Op, peers map[cluster.HostID]hostChanger) (op.Result, error)
}

type sshDialer struct{ *hostops.Dialer }

func (d sshDialer) Reader(host inventory.Host, distribution cluster.Distribution) hostReader {
	return d.Dialer.Reader(host, distribution)
}

func (d sshDialer) Changer(host inventory.Host, claim op.Claim) hostChanger {
	return sshChanger{d.Dialer.Changer(host, claim)}
}

type sshChanger struct{ *hostops.Changer }

func (c sshChanger) Do(ctx context.Context, o op.Op, peers map[cluster.HostID]hostChanger) (op.Result, error) {
	return c.Changer.Do(ctx, o, func(id cluster.HostID) *hostops.Changer {
		// A host that is not locked gives nil.
		peer, _ := peers[id].(sshChanger)
		return peer.Changer
	})
}
