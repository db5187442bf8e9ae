package controller

import (
	"cmp"
	"path"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// MayComeUp guards every start of k0s on a member's data, whichever play asks for it.
func MayComeUp(s *engine.State, h *cluster.Host) plan.Decision {
	return engine.FirstRefusal(
		etcd.HasNoRival(s), etcd.UnitIsLoaded(h), VersionStays(s, h), NextStartIsValid(s, h), etcd.NamedFilesAreThere(h))
}

// VersionStays refuses a start that would be an upgrade or a downgrade.
// A stopped host is compared with its peers, and with the programs that it has last unpacked.
//
//	It runs A, and has B on disk.                          Refused.
//	It is stopped with B, and its peers run A.             Refused.
//	It is stopped with B, and one peer runs B.             It may start: an upgrade has got that far.
//	All are stopped, it with B, and the others with A.     Refused, and the others may start.
//	All are stopped with B, and have last run A.           Refused, if those are two minor versions.
func VersionStays(s *engine.State, h *cluster.Host) plan.Decision {
	const wayOut = "finish that with the play upgrade or, if the new k0s has never run there, put the old binary back"
	k := h.K0s
	var running, stopped []string
	for _, peer := range s.OwnHosts() {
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
	return KeepsMinorVersion(s, h)
}

// KeepsMinorVersion refuses to be the first to open a cluster's data with another minor version than it last ran.
// A restore has judged the version of the data that it has placed.
// A newer k0s may unpack its programs and fail before it opens the data, so the old one may then come back.
func KeepsMinorVersion(s *engine.State, h *cluster.Host) plan.Decision {
	k := h.K0s
	last, next := VersionOf(k.LastVersion), VersionOf(k.DiskVersion)
	hasRunIt := func(other *cluster.Host) bool {
		return VersionOf(cmp.Or(other.K0s.Version, other.K0s.LastVersion)).Minor == next.Minor
	}
	if !last.Known() || !next.Known() || k.AsRestored || k.Untouched && next.Before(last) || hasRunIt(h) ||
		slices.ContainsFunc(s.OwnHosts(), hasRunIt) {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedVersionSkew, "it last ran k0s %s, and %s is on disk", k.LastVersion, k.DiskVersion).
		Remedy("apply the plan of an upgrade that was cut off again, or put a k0s v1.%d back at %s; "+
			"if the change is meant, copy %s first, and start k0s by hand", last.Minor, k.Binary, k.DataDir)
}

// NextStartIsValid keeps k0s from being stopped, or started, with a configuration that it rejects.
func NextStartIsValid(s *engine.State, h *cluster.Host) plan.Decision {
	switch check := h.K0s.Config; {
	case check.Invalid:
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s would not start with %s: %s", view.NameOf(h), check.File, check.Problem).
			Remedy("correct that file first")
	case check.Problem != "":
		return engine.Refuse(plan.RefusedUnseen, "%s on %s could not be validated: %s", check.File, view.NameOf(h), check.Problem).
			Remedy("make `k0s config validate` work there").MayClear()
	}
	switch k := h.K0s; {
	case k.KeepsNoMember():
		if d := findsItsData(h); !d.Goes() {
			return engine.FirstRefusal(etcd.DataIsMounted(s, h), d)
		}
	case k.NextDataDir != "" && h.Etcd.HasData:
		return engine.Refuse(plan.RefusedNextStart, "the service on %s would start k0s in %s, and its member's data is in %s",
			view.NameOf(h), k.NextDataDir, k.DataDir).Remedy("correct --data-dir first, since k0s could found a new cluster there")
	case k.NextStorage != "" && h.Etcd.HasData:
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s would start with the storage %s, and without its member",
			view.NameOf(h), k.NextStorage).Remedy("correct spec.storage first")
	}
	keyless := view.Certificates(h, func(c cluster.Certificate) bool { return c.KeyMissing })
	if len(keyless) > 0 && (h.K0s.KeepsNoMember() || h.Etcd.HasData) {
		return engine.Refuse(plan.RefusedNextStart, "the key of %s is not on %s, so k0s would write a new CA over it",
			keyless[0].File, view.NameOf(h)).Remedy("put the key back first")
	}
	return etcd.NextStartWouldWork(s, h)
}

// findsItsData keeps a controller without a member from founding an empty cluster, or a new CA.
func findsItsData(h *cluster.Host) plan.Decision {
	switch k := h.K0s; {
	case k.NextDataDir != "":
		return engine.Refuse(plan.RefusedNextStart, "the service on %s would start k0s in %s, and its data is in %s",
			view.NameOf(h), k.NextDataDir, k.DataDir).Remedy("correct --data-dir first")
	case k.NextStorage != "" || k.Kine.Next.Backend != "":
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s would start with another storage than %s",
			view.NameOf(h), etcd.StorageOf(h)).Remedy("correct spec.storage first")
	case view.LacksDatabase(h):
		return engine.Refuse(plan.RefusedNextStart, "%s is not on %s, so k0s would found an empty cluster", k.Kine.File, view.NameOf(h)).
			Remedy("put it back or restore a backup; on a new site, start k0s by hand")
	case !k.HasCA:
		return engine.Refuse(plan.RefusedNextStart, "%s lacks the cluster's CA or its key, so k0s would make a new one", view.NameOf(h)).
			Remedy("put pki/ca.crt and pki/ca.key back, or restore a backup; on a new site, start k0s by hand")
	}
	return engine.Go()
}

// NextAddress is where the host's etcd will listen after its next start.
func NextAddress(s *engine.State, h *cluster.Host) string {
	if m := s.MemberOn(h); m != nil {
		return NextAddressOf(h, m.PeerAddress())
	}
	return NextAddressOf(h, "")
}

// NextAddressOf is [NextAddress] for a host whose member has the address inEtcd, which may be empty.
func NextAddressOf(h *cluster.Host, inEtcd string) string {
	var onInterface string
	if len(h.Addresses) > 0 {
		onInterface = h.Addresses[0]
	}
	return cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress, inEtcd, h.PrivateAddress, onInterface, h.Address)
}

// PeersWouldAccept keeps repair-cr and rejoin from taking a healthy voter down for good. k0s issues new certificates
// at each start, and etcd opens new connections. Both can fail while the connections that are open still work.
func PeersWouldAccept(s *engine.State, h *cluster.Host) plan.Decision {
	if d := etcd.RenewalWouldWork(s, h); !d.Goes() {
		return d
	}
	expired := func(m *view.Member) bool { return view.WasRead(m.Host) && view.Unusable(m.Host, cluster.CertEtcdPeer) }
	if m := s.PeerThat(h, expired); m != nil {
		return engine.Refuse(plan.RefusedNextStart, "etcd's peer certificate on %s is out of date, so no new connection to it would work",
			view.NameOf(m.Host)).Remedy("run renew-certs first")
	}
	return etcd.PeersWouldReconnect(s, h)
}

// HasOwnEtcd refuses a host unless it has a k0s service, and that k0s keeps an etcd in its own data directory.
func HasOwnEtcd(h *cluster.Host) plan.Decision {
	switch {
	case h.Distribution != cluster.K0s || h.Service.Init == "":
		return engine.Refuse(plan.RefusedNoCure, "it has no k0scontroller service").
			Remedy("make a new plan, which installs one")
	case h.K0s.Storage != cluster.ManagedEtcd:
		return engine.Refuse(plan.RefusedWrongPlay, "k0s manages no etcd there").Remedy("leave this cluster out")
	case h.Etcd.DataDir != "" && path.Clean(h.Etcd.DataDir) != path.Join(h.K0s.DataDir, "etcd"):
		// k0s looks only in its own folder to see whether it has joined.
		// If a saved observation does not name the folder, this is left to the apply.
		return engine.Refuse(plan.RefusedNextStart, "its etcd keeps its data in %s, so k0s would try to join again at every start",
			h.Etcd.DataDir).Remedy("take data-dir out of spec.storage.etcd first, and mount that disk at %s/etcd", h.K0s.DataDir)
	}
	return engine.Go()
}

// OwnsAddress refuses a peer address that the host does not have, or that floats between hosts.
func OwnsAddress(h *cluster.Host, address string) plan.Decision {
	switch {
	case slices.Contains(h.K0s.FloatingAddresses, address):
		return engine.Refuse(plan.RefusedNextStart, "it would join at the floating address %s", address).
			Remedy("set spec.storage.etcd.peerAddress to a fixed one first")
	case view.LacksAddress(h, address):
		return engine.Refuse(plan.RefusedNextStart, "it would join at %s, which is not its address", address).
			Remedy("correct spec.storage.etcd.peerAddress first")
	}
	return engine.Go()
}

// RestartComesBack refuses unless the next start would run the same member, with the same version of k0s.
func RestartComesBack(s *engine.State, m *view.Member) plan.Decision {
	if d := KeepsNameAndAddress(m); !d.Goes() {
		return d
	}
	// k0s gives no status until its API server is ready, and a restart may be the cure for that.
	neverReady := view.APIFails(m.Host) && !view.APIIsNew(m.Host)
	if k := m.Host.K0s; k.Version == "" && !neverReady || k.DiskVersion == "" {
		return engine.Refuse(plan.RefusedUnseen, "cannot tell whether the k0s on disk is the one that runs").
			Remedy("make `k0s status` and `k0s version` work there").MayClear()
	}
	return MayComeUp(s, m.Host)
}

// KeepsNameAndAddress refuses unless the member's next start would be under its present name and address.
func KeepsNameAndAddress(m *view.Member) plan.Decision {
	switch next := view.NextName(m.Host); {
	case !view.ValidName(next):
		return engine.Refuse(plan.RefusedNextStart, "k0s cannot start under the name %q", next).Remedy("give the host a valid name first")
	case next != m.Name:
		return engine.Refuse(plan.RefusedNextStart, "it would come back as %q", next).Remedy("set the hostname back first")
	case etcd.AddressDrift(m) != "":
		return engine.Refuse(plan.RefusedNextStart, "%s", etcd.AddressDrift(m)).Remedy("see `muster explain peer-address-drift`")
	}
	return engine.Go()
}

// StartTakes is how long k0s takes from a restart until its member is well, by BenchmarkK0sRepairs.
const StartTakes = 11 * time.Second

// RestartImpact is the impact of every restart of k0s.
var RestartImpact = engine.Impact{Takes: StartTakes, Stops: true, Pods: engine.PodsKeepRunning}
