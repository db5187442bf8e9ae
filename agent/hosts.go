package agent

import (
	"context"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
)

// A dialer is the agent's way to hosts. It is hostops over SSH, except in the
// tests that put a cluster in memory behind it.
type dialer interface {
	Reader(inventory.Host, cluster.Distribution) hostReader
	Changer(inventory.Host, hostops.Claim) hostChanger
	Machines(context.Context, inventory.Management) *cluster.Management
	Close()
}

// A hostReader has the methods of [hostops.Reader].
type hostReader interface {
	Probe(context.Context, hostops.Extras) (cluster.Host, cluster.Listing)
	Objects(context.Context, cluster.Host) cluster.Listing
	Peers(context.Context, cluster.Host, []cluster.Member) []cluster.Peer
	Removed(context.Context, cluster.Host, []cluster.MemberID) map[cluster.MemberID]bool
	Knock(ctx context.Context, url string) hostops.PortState
	MachineConfig(ctx context.Context, host cluster.Host, name string) (*hostops.MachineConfig, error)
	Compare(context.Context, cluster.Host, *hostops.MachineConfig) cluster.Daemon
	Close()
}

// A hostChanger has the methods of [hostops.Changer].
type hostChanger interface {
	Lock(context.Context) error
	Unlock(context.Context) error
	Snapshot(ctx context.Context, host cluster.Host, path string) (sum string, kept bool, err error)
	MoveLeader(context.Context, cluster.Host, cluster.MemberID) error
	Leave(ctx context.Context, host cluster.Host, peerAddress string) error
	RemoveMember(context.Context, cluster.Host, cluster.MemberID) error
	Restart(context.Context, cluster.Host) error
	Enable(context.Context, cluster.Host) error
	Stop(context.Context, cluster.Host) error
	Delete(ctx context.Context, host cluster.Host, r cluster.Resource, version string) (existed bool, err error)
	SetAside(ctx context.Context, host cluster.Host, paths []string) (kept []string, err error)
	Manage(ctx context.Context, m inventory.Management, args []string) error
	SaveMachine(ctx context.Context, host cluster.Host, machine, newName, path string) error
	Kubectl(ctx context.Context, host cluster.Host, args []string) error
	RestoreFile(ctx context.Context, host cluster.Host, config *hostops.MachineConfig, path string) (kept string, err error)
	ForceReboot(context.Context, cluster.Host) error
	CheckRoom(ctx context.Context, host cluster.Host, dbSize int64) error
	AddTokenFile(ctx context.Context, host cluster.Host, path string) error
	Drain(ctx context.Context, host cluster.Host, node string, args []string, limit time.Duration) (existed bool, err error)
	Uncordon(ctx context.Context, host cluster.Host, node string) (lifted bool, err error)
	SetHostname(ctx context.Context, host cluster.Host, name string, paths []string) error
	HandToken(ctx context.Context, sponsor cluster.Host, to hostChanger, joiner cluster.Host) error
	InvalidateToken(ctx context.Context, sponsor cluster.Host, hostname string) error
}

type sshDialer struct{ *hostops.Dialer }

func (d sshDialer) Reader(host inventory.Host, distribution cluster.Distribution) hostReader {
	return d.Dialer.Reader(host, distribution)
}

func (d sshDialer) Changer(host inventory.Host, claim hostops.Claim) hostChanger {
	return sshChanger{d.Dialer.Changer(host, claim)}
}

type sshChanger struct{ *hostops.Changer }

func (c sshChanger) HandToken(ctx context.Context, sponsor cluster.Host, to hostChanger, joiner cluster.Host) error {
	return c.Changer.HandToken(ctx, sponsor, to.(sshChanger).Changer, joiner) //nolint:forcetypeassert // One dialer makes both.
}
