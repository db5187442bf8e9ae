package hostops

import (
	"context"

	"muster/cluster"
	"muster/hostops/internal/kubeadm"
	"muster/hostops/internal/openshift"
	"muster/internal/op"
	"muster/inventory"
)

// Machines reads a cluster's control-plane Machines from its management
// cluster, and changes nothing. What goes wrong is part of the result.
func (d *Dialer) Machines(ctx context.Context, m inventory.Management) *cluster.Management {
	return kubeadm.Machines(ctx, d.sessions, m)
}

// MachineConfig is the files of a rendered machine config. It holds secrets,
// and so is opaque and kept in memory only.
type MachineConfig struct {
	config openshift.Config
}

// MachineConfig fetches a rendered config through a master that has been probed.
func (r *Reader) MachineConfig(ctx context.Context, host cluster.Host, name string) (*MachineConfig, error) {
	config, err := openshift.FetchConfig(ctx, r.session, op.OCOn(&host), name)
	if err != nil {
		return nil, err
	}
	return &MachineConfig{config}, nil
}

// Compare compares the host's files with a config. The result has no Config if
// that could not be done, and names another config if the disk has that one.
func (r *Reader) Compare(ctx context.Context, host cluster.Host, config *MachineConfig) cluster.Daemon {
	return config.config.Compare(ctx, r.session, host)
}
