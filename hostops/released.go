package hostops

import (
	"context"
	"errors"
	"math"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/kubeadm"
	"muster/internal/op"
	"muster/inventory"
)

// These methods were released before Do, and stay for programs that call them.
// Each builds an operation and hands it to the same handler. Add no more.

// do returns a HeldError bare, as release 1 did.
func (c *Changer) do(ctx context.Context, o op.Op) (op.Result, error) {
	result, err := c.Do(ctx, o, nil)
	if held, ok := errors.AsType[*HeldError](err); ok {
		return result, held
	}
	return result, err
}

func (c *Changer) run(ctx context.Context, o op.Op) error {
	_, err := c.do(ctx, o)
	return err
}

// changed is false too for input that was rejected before anything was sent.
func changed(result op.Result, err error) (bool, error) {
	rejected := err != nil && result.Change == op.Harmless && !errors.Is(err, op.ErrDeclined)
	return result.Change != op.AlreadyDone && !rejected, err
}

func kubectlOn(host *cluster.Host) op.Kubectl {
	if host.Pod.Kubeconfig != "" {
		return op.OCOn(host)
	}
	return op.K0sOn(host).Kubectl()
}

// Leave removes the member at a peer address with `k0s etcd leave`.
func (c *Changer) Leave(ctx context.Context, host cluster.Host, peerAddress string) error {
	return c.run(ctx, op.Leave{K0s: op.K0sOn(&host), PeerAddress: peerAddress})
}

// RemoveMember removes a member by its ID through the host's etcd.
func (c *Changer) RemoveMember(ctx context.Context, host cluster.Host, id cluster.MemberID) error {
	return c.run(ctx, op.RemoveMember{Etcd: op.EtcdOn(&host), ID: id})
}

// MoveLeader has the host's member, which must lead, hand over to another.
func (c *Changer) MoveLeader(ctx context.Context, host cluster.Host, to cluster.MemberID) error {
	return c.run(ctx, op.MoveLeader{Etcd: op.EtcdOn(&host), To: to})
}

// Snapshot saves etcd's database at path on the host, for root alone, and
// returns its SHA-256. A valid one that is only minutes old is kept instead,
// so that a run that resumes does not take it twice.
func (c *Changer) Snapshot(ctx context.Context, host cluster.Host, path string) (sum string, kept bool, err error) {
	o := op.Snapshot{Etcd: op.EtcdOn(&host), Path: path, DBSize: host.Etcd.Status.DBSize}
	if host.Etcd.Access != cluster.AccessCurl {
		o.Backup = op.K0sOn(&host).Backup()
	}
	return etcd.SaveSnapshot(ctx, &c.host, o)
}

// SetAside renames files and folders where they are, in order, and returns
// their new names. It deletes nothing, and passes over what is not there.
func (c *Changer) SetAside(ctx context.Context, _ cluster.Host, paths []string) (kept []string, err error) {
	return c.host.SetAside(ctx, paths)
}

// Restart restarts k0s, or starts it if it is stopped. It does not wait for it.
func (c *Changer) Restart(ctx context.Context, host cluster.Host) error {
	return c.run(ctx, op.Restart{Service: op.K0sService(&host)})
}

// Enable has k0s start at boot.
func (c *Changer) Enable(ctx context.Context, host cluster.Host) error {
	return c.host.Enable(ctx, op.K0sService(&host), host.Service.Enabled)
}

// Stop stops k0s and keeps it from starting at boot.
func (c *Changer) Stop(ctx context.Context, host cluster.Host) error {
	return c.run(ctx, op.Stop{Service: op.K0sService(&host), Stopped: !host.Service.Active, Disabled: !host.Service.Enabled})
}

// CheckRoom fails unless the host's data directory has room for a database of that size.
func (c *Changer) CheckRoom(ctx context.Context, host cluster.Host, dbSize int64) error {
	return c.run(ctx, op.CheckJoin{DataDir: host.Etcd.DataDir, DBSize: dbSize})
}

// AddTokenFile has the service read a join token from path. It restarts nothing.
func (c *Changer) AddTokenFile(ctx context.Context, host cluster.Host, path string) error {
	return c.run(ctx, op.AddTokenFile{Service: op.K0sService(&host), Path: path})
}

// SetHostname renames the host for good, after setting the given paths aside.
func (c *Changer) SetHostname(ctx context.Context, _ cluster.Host, name string, paths []string) error {
	return c.run(ctx, op.SetHostname{Name: name, SetAside: paths})
}

// HandToken has this host make a join token, and writes it into the token file
// of the one that joins. The token is never returned, and is in no argument list.
func (c *Changer) HandToken(ctx context.Context, sponsor cluster.Host, to *Changer, joiner cluster.Host) error {
	o := op.Join{Hostname: joiner.Hostname, TokenFile: joiner.K0s.TokenFile, SponsorK0s: op.K0sOn(&sponsor)}
	return k0s.HandToken(ctx, &c.host, &to.host, o)
}

// InvalidateToken ends the token that HandToken made here for the named host.
func (c *Changer) InvalidateToken(ctx context.Context, sponsor cluster.Host, hostname string) error {
	return c.run(ctx, op.InvalidateToken{K0s: op.K0sOn(&sponsor), Hostname: hostname})
}

// Kubectl runs the host's own kubectl with the arguments that a guard gave.
func (c *Changer) Kubectl(ctx context.Context, host cluster.Host, args []string) error {
	return c.run(ctx, op.CallAPI{Kubectl: kubectlOn(&host), Args: args})
}

// Delete deletes a resource through the host's API server, and reports whether
// it was there. Given a UID or a version, the server deletes it only if it has
// not changed since it was judged.
func (c *Changer) Delete(ctx context.Context, host cluster.Host, r cluster.Resource, version string) (existed bool, err error) {
	return changed(c.do(ctx, op.Delete{Kubectl: kubectlOn(&host), Resource: r, Version: version}))
}

// Drain runs kubectl with the arguments that a guard gave, and reports whether
// there is such a Node.
func (c *Changer) Drain(
	ctx context.Context, host cluster.Host, node string, args []string, limit time.Duration,
) (existed bool, err error) {
	o := op.Drain{Kubectl: kubectlOn(&host), Node: node, Seconds: int(math.Ceil(limit.Seconds()))}
	return changed(kube.Drain(ctx, &c.host, o, args))
}

// Uncordon lifts the cordon of Drain, and leaves one that was there before.
func (c *Changer) Uncordon(ctx context.Context, host cluster.Host, node string) (lifted bool, err error) {
	return changed(c.do(ctx, op.Uncordon{Kubectl: kubectlOn(&host), Node: node}))
}

// Manage runs the operator's kubectl against the management cluster, with the
// arguments that a guard gave, if this host's lock is still ours.
func (c *Changer) Manage(ctx context.Context, m inventory.Management, args []string) error {
	return c.run(ctx, op.Manage{Kubectl: kubeadm.Kubectl(m), Args: args})
}

// SaveMachine writes a copy of a Machine, under a new name and without what ties
// it to its instance, to a file on the host.
func (c *Changer) SaveMachine(ctx context.Context, host cluster.Host, machine, newName, path string) error {
	return c.run(ctx, op.SaveMachine{Kubectl: kubectlOn(&host), Machine: machine, NewName: newName, Path: path})
}

// RestoreFile writes a file as the config has it, and returns where the old one
// is kept, if there was one.
func (c *Changer) RestoreFile(ctx context.Context, _ cluster.Host, config *MachineConfig, path string) (kept string, err error) {
	return config.config.Restore(ctx, &c.host, path)
}

// ForceReboot has the machine-config daemon apply its config anew and reboot the node.
func (c *Changer) ForceReboot(ctx context.Context, _ cluster.Host) error {
	return c.run(ctx, op.ForceReboot{})
}
