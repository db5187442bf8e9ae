package k0s

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// mayComeUp guards every start of k0s on a member's data, whichever play asks for it.
func mayComeUp(s *engine.State, h *cluster.Host) plan.Decision {
	if h.Service.NeedsReload {
		return engine.Refuse(plan.RefusedNextStart, "its unit has been edited and not loaded, so muster cannot check what it would start").
			Remedy("run `systemctl daemon-reload` there first")
	}
	return engine.FirstRefusal(versionStays(s, h), nextStartIsValid(s, h), etcd.NamedFilesAreThere(h))
}

// versionStays keeps a start from being an upgrade or a downgrade. Nothing on a stopped host says what it last ran, so its peers must.
//
//	It runs A, and has B on disk.                          Refused.
//	It is stopped with B, and its peers run A.             Refused.
//	It is stopped with B, and one peer runs B.             It may start: an upgrade has got that far.
//	All are stopped, it with B, and the others with A.     Refused, and the others may start.
func versionStays(s *engine.State, h *cluster.Host) plan.Decision {
	const wayOut = "finish the upgrade, or put the old binary back"
	k := h.K0s
	var running, stopped []string
	for _, peer := range s.DataHosts {
		switch {
		case peer == h:
		case peer.K0s.Version != "":
			running = append(running, peer.K0s.Version)
		case peer.K0s.DiskVersion != "":
			stopped = append(stopped, peer.K0s.DiskVersion)
		}
	}
	if len(running) == 0 {
		running = stopped
	}
	switch {
	case k.DiskVersion == "":
		return engine.Refuse(plan.RefusedUnseen, "the version of the k0s on its disk is unknown").
			Remedy("make `k0s version` work there").MayClear()
	case k.Version != "" && k.Version != k.DiskVersion:
		return engine.Refuse(plan.RefusedVersionSkew, "it runs k0s %s, but %s is on disk", k.Version, k.DiskVersion).Remedy(wayOut)
	case k.Version == "" && len(running) > 0 && !slices.Contains(running, k.DiskVersion):
		return engine.Refuse(plan.RefusedVersionSkew, "it would start k0s %s, and its peers have %s", k.DiskVersion, running[0]).Remedy(wayOut)
	}
	return engine.Go()
}

// nextStartIsValid keeps k0s from being stopped, or started, with a configuration that it rejects.
func nextStartIsValid(s *engine.State, h *cluster.Host) plan.Decision {
	switch check := h.K0s.Config; {
	case check.Invalid:
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s would not start with %s: %s", view.NameOf(h), check.File, check.Problem).
			Remedy("correct that file first")
	case check.Problem != "":
		return engine.Refuse(plan.RefusedUnseen, "%s on %s could not be validated: %s", check.File, view.NameOf(h), check.Problem).
			Remedy("make `k0s config validate` work there").MayClear()
	}
	switch k := h.K0s; {
	case k.NextDataDir != "" && h.Etcd.HasData:
		return engine.Refuse(plan.RefusedNextStart, "the service on %s would start k0s in %s, and its member's data is in %s",
			view.NameOf(h), k.NextDataDir, k.DataDir).Remedy("correct --data-dir first, since k0s could found a new cluster there")
	case k.NextStorage != "" && h.Etcd.HasData:
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s would start with the storage %s, and without its member",
			view.NameOf(h), k.NextStorage).Remedy("correct spec.storage first")
	}
	keyless := view.Certificates(h, func(c cluster.Certificate) bool { return c.KeyMissing })
	if len(keyless) > 0 && h.K0s.Storage == cluster.ManagedEtcd && h.Etcd.HasData {
		return engine.Refuse(plan.RefusedNextStart, "the key of %s is not on %s, so k0s would write a new CA over it",
			keyless[0].File, view.NameOf(h)).Remedy("put the key back first")
	}
	return etcd.NextStartWouldWork(s, h)
}

// failedStart is the Failed of each rule that starts k0s on the step's host.
func failedStart(s *engine.State, step plan.Step) string { return s.FailedStart(step.Start, step.Host) }

// noUpgradeUnderWay refuses while k0sctl or autopilot is upgrading, since neither knows of muster's lock.
func noUpgradeUnderWay(s *engine.State) plan.Decision {
	if upgrade := etcd.UpgradeUnderWay(s); upgrade.Sign != "" {
		return engine.Refuse(plan.RefusedBusy, "an upgrade is under way, since %s", upgrade.Sign).Remedy("%s", upgrade.WayOut)
	}
	return engine.Go()
}

// nextAddress is where the host's etcd will listen after its next start.
func nextAddress(s *engine.State, h *cluster.Host) string {
	if m := s.MemberOn(h); m != nil {
		return nextAddressOf(h, m.PeerAddress())
	}
	return nextAddressOf(h, "")
}

func nextAddressOf(h *cluster.Host, inEtcd string) string {
	var onInterface string
	if len(h.Addresses) > 0 {
		onInterface = h.Addresses[0]
	}
	return cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress, inEtcd, h.PrivateAddress, onInterface, h.Address)
}

// peerURL has the scheme and the port that k0s always uses.
func peerURL(address string) string { return "https://" + net.JoinHostPort(address, "2380") }

// peersWouldAccept keeps repair-cr and rejoin from taking a healthy voter down for good. k0s issues new certificates
// at each start, and etcd opens new connections. Both can fail while the connections that are open still work.
func peersWouldAccept(s *engine.State, h *cluster.Host) plan.Decision {
	if d := etcd.RenewalWouldWork(s, h); !d.Goes() {
		return d
	}
	expired := func(m *view.Member) bool { return view.WasRead(m.Host) && view.Unusable(m.Host, cluster.CertEtcdPeer) }
	if m := peerThat(s, h, expired); m != nil {
		return engine.Refuse(plan.RefusedNextStart, "etcd's peer certificate on %s is out of date, so no new connection to it would work",
			view.NameOf(m.Host)).Remedy("run renew-certs first")
	}
	return etcd.PeersWouldReconnect(s, h)
}

func nodeNameOf(h *cluster.Host) string { return strings.ToLower(cmp.Or(h.K0s.NodeName, h.Hostname)) }
