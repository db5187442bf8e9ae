package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// This file is about k0s on kine or on an external etcd, where no controller has a member, and about sites with one controller.

func withoutMember(obs *cluster.Observation) (hosts []*cluster.Host) {
	for i := range obs.Hosts {
		if h := &obs.Hosts[i]; WasRead(h) && !h.Worker && h.K0s.KeepsNoMember() {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// CAOf is the CA that identifies the host's cluster: etcd's or, on a controller without a member, that of Kubernetes.
func CAOf(h *cluster.Host) cluster.Fingerprint { return cmp.Or(h.Etcd.CA, h.K0s.CA) }

// Serves reports whether a controller without a member is up. k0s gives no status before its API server was ready once.
func Serves(h *cluster.Host) bool {
	return WasRead(h) && h.K0s.KeepsNoMember() && h.K0s.Version != "" && h.Vitals.API != cluster.NotReady
}

// Serving lists the controllers without a member that are up.
func (v *View) Serving() []*cluster.Host {
	return slices.DeleteFunc(slices.Clone(v.Memberless), func(h *cluster.Host) bool { return !Serves(h) })
}

// IsDown reports whether a controller without a member is stopped, or does not get through its start.
func IsDown(h *cluster.Host) bool {
	if !WasRead(h) || h.Worker || !h.K0s.KeepsNoMember() || h.K0s.Version != "" || h.Service.Unread {
		return false
	}
	if h.Service.Init == "" {
		return !h.K0s.Kine.Running && h.Vitals.API != cluster.Ready
	}
	return !h.Service.Active || h.Service.Start == "" || CauseOf(h) != NotFailing
}

// LacksDatabase reports whether kine is set to a SQLite file that is not there. It would make an empty one at its start.
func LacksDatabase(h *cluster.Host) bool { return h.K0s.Kine.File != "" && !h.K0s.Kine.HasData }

// DatabaseSize is that of etcd's file, or of kine's with its WAL.
func DatabaseSize(h *cluster.Host) int64 {
	return h.Etcd.Status.DBSize + h.K0s.Kine.Size + h.K0s.Kine.WALSize
}

// Only returns the controller of a site that has one, or nil. The inventory decides, unless that host knows of other members.
func (v *View) Only() *cluster.Host {
	hosts := v.Controllers()
	if len(hosts) != 1 || !WasRead(hosts[0]) || len(KnownMembers(hosts[0])) > 1 {
		return nil
	}
	return hosts[0]
}
