package rebuild

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ClusterOf returns the CA of the cluster that the file is of, if that is the one on the hosts.
//
//	An archive, and some host has its CA or none has any.      The archive's CA.
//	A bare snapshot with the hosts' kube-system or members.     The hosts' CA.
//	The same, but its only member has etcd's default ID.        The same, if it was taken on that host.
//	A bare snapshot, and hosts that have only their PKI left.   The same, if its members were at their addresses.
//	The same, but another host has the data of a cluster.       Refused. The addresses may be in use again.
//	Plain etcd, and no host has a log that could be lost.       The same, at any address. It is empty without TLS.
//	Empty hosts, and a record that names another cluster.       Refused.
func (b *Rebuilder) ClusterOf(s *engine.State, file *cluster.Snapshot) (cluster.Fingerprint, plan.Decision) {
	switch file.Fault {
	case "":
	case cluster.SnapshotLocked:
		return "", engine.Refuse(plan.RefusedSnapshotKey, "%s", file.Problem).Remedy("pass its private key with --decrypt-key")
	case cluster.SnapshotNoRoom:
		return "", engine.Refuse(plan.RefusedNoRoom, "this machine has no room for it: %s", file.Problem).
			Remedy("set TMPDIR to a larger disk")
	default:
		return "", engine.Refuse(plan.RefusedSnapshotDamaged, "%s", file.Problem).
			Remedy("check that it is the file you meant; if so, copy it again, or take an older one")
	}
	if of := cmp.Or(file.Distribution, cluster.K0s); (file.CA != "" || file.LacksEtcd()) && of != s.Distribution.Name {
		return "", engine.Refuse(plan.RefusedSnapshotForeign, "it is a backup of %s, which was not found on the hosts", of).
			Remedy("take this cluster's own backup or, if the hosts are new, install the programs of %s there", of)
	}
	isPlain := s.Distribution.Name == cluster.PlainEtcd
	withCA := slices.DeleteFunc(s.InReach(), func(h *cluster.Host) bool { return view.CAOf(h) == "" && h.Distribution != cluster.PlainEtcd })
	allAreEmpty := isPlain && !slices.ContainsFunc(withCA, hasLog)
	// Empty hosts cannot say whose they are, so only the name shows a file that was picked by mistake.
	if (len(withCA) == 0 || allAreEmpty) && file.TakenOf != "" && file.TakenOf != s.Obs.Name {
		return "", engine.Refuse(plan.RefusedSnapshotForeign, "it is a backup of %s", cluster.Printable(string(file.TakenOf))).
			Remedy("take this cluster's own backup or, if that is its old name or a copy is meant, copy the file without its record")
	}
	hasCluster := func(h *cluster.Host) bool {
		return hasLog(h) && (len(view.KnownMembers(h)) > 1 || !isAtAny(h, file.Members))
	}
	vouches := func(h *cluster.Host) bool {
		isPeer := func(other *cluster.Host) bool { return view.ShareCA(other, h) && hasCluster(other) }
		return isFileOf(s, h, file) && (file.CA != "" || hasLog(h) || !slices.ContainsFunc(withCA, isPeer))
	}
	if i := slices.IndexFunc(withCA, func(h *cluster.Host) bool { return allAreEmpty || vouches(h) }); i >= 0 {
		ca := cmp.Or(file.CA, withCA[i].Etcd.CA)
		return ca, isNoFounders(s, file, ca)
	}
	if len(withCA) > 0 {
		return "", b.refuseForeign(file, withCA)
	}
	if file.CA == "" {
		return "", engine.Refuse(plan.RefusedNoCure, "it has no PKI, and no host has one left, so no node and no token would be valid").
			Remedy("take an archive of `muster backup` or `k0s backup`, or copy the old pki folder to one host")
	}
	return file.CA, engine.Go()
}

// isOfSameCluster reports whether a restore of the file may replace the host's data. It is false for recover, which has no file.
// A host without a CA, such as a node that has lost /etc/kubernetes, must show that by its data.
func isOfSameCluster(h *cluster.Host, file *cluster.Snapshot, ca cluster.Fingerprint) bool {
	if file == nil || view.CAOf(h) != "" || h.Distribution == cluster.K0s {
		return file != nil && view.Trusts(h, ca)
	}
	origin, _ := view.OriginOf(h)
	switch {
	case origin != "" && file.Origin != "":
		return origin == file.Origin
	case len(view.KnownMembers(h)) > 0:
		return sharesMembers(h, file)
	}
	return !hasLog(h) || slices.Contains(cluster.Identity{Members: file.Members}.IDs(), view.OwnID(h))
}

// hasLog is false of the empty database that etcd leaves when it tries to start after its data is gone.
func hasLog(h *cluster.Host) bool { return h.Etcd.HasData && !h.Etcd.NoLog }

// refuseForeign speaks of a reset only where no host has a cluster of several, as after a new installation.
func (b *Rebuilder) refuseForeign(file *cluster.Snapshot, hosts []*cluster.Host) plan.Decision {
	origin := ""
	if file.Controller != nil && file.Controller.Hostname != "" {
		origin = fmt.Sprintf("it was taken on %s, and ", file.Controller.Hostname)
	}
	d := engine.Refuse(plan.RefusedSnapshotForeign, "%sit is from a different cluster than the one on %s", origin, view.HostList(hosts))
	if hasOnlyDefaultMember(file) {
		d = engine.Refuse(plan.RefusedSnapshotForeign,
			"nothing shows that it is of %s, since every etcd with the default settings has the same IDs", view.HostList(hosts))
	}
	if slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return len(view.KnownMembers(h)) > 1 }) {
		return d.Remedy("take this cluster's own backup, or select the cluster that the file is of")
	}
	if file.CA == "" {
		// A reset would delete the PKI, which a bare snapshot cannot bring back.
		return d.Remedy("take the right file or, if that data is to be replaced, stop %s there, and move etcd's member folder away",
			b.Unit.Program)
	}
	return d.Remedy("take the right file or, if those hosts were rebuilt and hold nothing of worth, %s", b.Reset)
}

func isFileOf(s *engine.State, h *cluster.Host, file *cluster.Snapshot) bool {
	origin, _ := view.OriginOf(h)
	switch {
	case file.CA != "":
		return view.Trusts(h, file.CA)
	case origin != "" && file.Origin != "":
		return origin == file.Origin
	case !hasLog(h):
		return isAtAny(h, file.Members)
	case hasOnlyDefaultMember(file):
		return s.FirstEntry(file.Host) == h.ID || file.TakenOf == s.Obs.Name && s.FirstEntry(file.TakenOn) == h.ID
	}
	return sharesMembers(h, file)
}

func isAtAny(h *cluster.Host, members []cluster.Member) bool {
	return slices.ContainsFunc(members, func(m cluster.Member) bool { return view.NewMember(m).At(view.AddressesOf(h)...) })
}

// isStray picks out a member of another cluster among hosts that the CA cannot tell apart, as where a company has one for all.
//
//	It has the file's kube-system.                                It is ours.
//	Another, and the listed cluster is at the file's addresses.   The same: that was founded again, by accident.
//	A kube-system is unknown.                                     It is ours if it is of the listed cluster, or has the file's members.
func isStray(s *engine.State, h *cluster.Host, file *cluster.Snapshot) bool {
	known := view.KnownMembers(h)
	origin, _ := view.OriginOf(h)
	wasOurs := func(m cluster.Member) bool {
		return slices.ContainsFunc(file.Members, func(old cluster.Member) bool { return view.NewMember(old).At(m.PeerAddress()) })
	}
	if origin != "" && file.Origin != "" {
		return len(known) > 1 && origin != file.Origin && (!s.HasData(h) || !slices.ContainsFunc(known, wasOurs))
	}
	return len(known) > 1 && !s.HasData(h) && !s.IsStale(h) && !sharesMembers(h, file)
}

// defaultMember is the ID of every etcd that was first started with the default settings, on any machine.
const defaultMember cluster.MemberID = 0x8e9e05c52164694d

func hasOnlyDefaultMember(file *cluster.Snapshot) bool {
	return len(file.Removed) == 0 && len(file.Members) == 1 && file.Members[0].ID == defaultMember
}

// sharesMembers wants two IDs to match, unless the file has only one.
// The first member's ID is derived from its address, so another cluster may have it too.
func sharesMembers(h *cluster.Host, file *cluster.Snapshot) bool {
	known := slices.Concat(view.StoredOn(h).Removed, cluster.Identity{Members: view.KnownMembers(h)}.IDs())
	theirs := slices.Concat(file.Removed, cluster.Identity{Members: file.Members}.IDs())
	shared := slices.DeleteFunc(slices.Clone(theirs), func(id cluster.MemberID) bool { return !slices.Contains(known, id) })
	return len(shared) >= min(2, max(1, len(theirs)))
}

// isNoFounders tells the cluster's own backup from one of the empty cluster that a wiped controller has founded under its CA.
// Of two such clusters, the founder's is the younger.
// Where no API server gives an encrypted kube-system, its first ciphertext stands for it.
//
//	A host has the file's kube-system.                 It is that cluster's.
//	The hosts' kube-system is older than the file's.   The file is the founder's.
//	The hosts' is younger.                             The hosts are the founder's, and the file is the cure.
//	The times are unknown.                             A file of one member is refused if the hosts know of several.
func isNoFounders(s *engine.State, file *cluster.Snapshot, ca cluster.Fingerprint) plan.Decision {
	d := engine.Go()
	for _, h := range s.InReach() {
		origin, founded := view.OriginOf(h)
		younger := file.Founded.After(founded)
		if founded.IsZero() || file.Founded.IsZero() {
			younger = len(file.Members) == 1 && len(view.KnownMembers(h)) > 1
		}
		what, ofHost, ofFile := "kube-system", string(origin), string(file.Origin)
		if ofHost == "" || ofFile == "" {
			what, ofHost, ofFile = "encrypted kube-system", string(view.StoredOn(h).FirstHash), string(file.FirstHash)
		}
		switch {
		case !view.Trusts(h, ca) || ofHost == "" || ofFile == "":
		case ofHost == ofFile && len(view.KnownMembers(h)) > 1:
			return engine.Go()
		case ofHost != ofFile && younger:
			d = engine.Refuse(plan.RefusedSnapshotForeign, "it is of an empty cluster that a wiped controller has founded under the same CA: "+
				"its %s is %s, and that on %s is %s", what, ofFile, view.NameOf(h), ofHost).
				Remedy("take a backup from before that controller was wiped, or from another controller")
		}
	}
	return d
}
