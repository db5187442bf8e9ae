package rebuild

import (
	"cmp"
	"hash/fnv"
	"net/netip"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// BeforeFirstStop returns the files to check on each host, and the members to look for from every host.
// There are none once the new member is in place.
func (b *Rebuilder) BeforeFirstStop(s *engine.State, source op.Source) (map[cluster.HostID]op.RestoreFiles, []cluster.Member) {
	_, founded := source.Founder.IDs()
	file := source.Snapshot
	placed := slices.ContainsFunc(s.InReach(), func(h *cluster.Host) bool { return view.ClusterIDOf(h) == founded })
	if placed || file != nil && file.Fault != "" {
		return nil, nil
	}
	checks := map[cluster.HostID]op.RestoreFiles{}
	for _, h := range s.InReach() {
		if !etcd.HasOtherControlPlane(s, h) && (!view.LacksService(h) || file != nil && file.Controller != nil) {
			checks[h.ID] = b.Files(s, h, source)
		}
	}
	return checks, possiblyAlive(s, votersOf(s), file)
}

// possiblyAlive lists the members that may run where muster cannot stop them.
//
// A listed host that is out of reach may be a voter that no host in reach knows of, as when those have lost their data.
// It is then looked for at its own address, and at that of every member of the file that no host in reach stands for.
func possiblyAlive(s *engine.State, voters []view.Voter, file *cluster.Snapshot) (members []cluster.Member) {
	for _, voter := range voters {
		if voter.Fate == view.OutOfReach {
			members = append(members, voter.Member.Member)
		}
	}
	var candidates []cluster.Member
	if file != nil && len(s.Unaccounted(voters)) > 0 {
		candidates = slices.Clone(file.Members)
	}
	for _, h := range s.Unaccounted(voters) {
		address := cmp.Or(h.PrivateAddress, h.Address)
		if ip, _ := netip.ParseAddr(address); address != "" && address != "localhost" && !ip.IsLoopback() {
			// The ID is made up. It only serves to find this address again in the hosts' answers.
			id := fnv.New64a()
			_, _ = id.Write([]byte(h.ID))
			candidates = append(candidates,
				cluster.Member{ID: cluster.MemberID(id.Sum64()), PeerURLs: []string{cluster.DefaultPeerURL(address)}})
		}
	}
	for _, m := range candidates {
		inReach := func(h *cluster.Host) bool {
			return view.NewMember(m).At(view.AddressesOf(h)...) || view.OwnID(h) == m.ID
		}
		listed := func(other cluster.Member) bool { return other.ID == m.ID || other.PeerURL() == m.PeerURL() }
		if !slices.ContainsFunc(s.InReach(), inReach) && !slices.ContainsFunc(members, listed) {
			members = append(members, m)
		}
	}
	return members
}

// everyStartWouldWork judges the hosts' files. A host that joins later gets what it lacks from the first.
func everyStartWouldWork(s *engine.State, r *plan.Rebuild) plan.Decision {
	for _, old := range r.Hosts {
		if d := dataWouldBeServed(s.Host(old.ID), r.Snapshot); !d.Goes() {
			return d
		}
	}
	return StartWouldWork(s.Host(r.First), r.Snapshot)
}

// StartWouldWork judges the files that the host would have after a restore of the file, or after a recover if that is nil.
func StartWouldWork(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	switch files := h.Files; {
	case files == nil:
	case len(files.Lacks) > 0 && file == nil:
		return engine.Refuse(plan.RefusedNextStart, "%s lacks %s", view.NameOf(h), strings.Join(files.Lacks, ", ")).
			Remedy("copy that from another controller or from a backup first")
	case len(files.Lacks) > 0:
		return engine.Refuse(plan.RefusedNextStart, "neither the backup nor %s has %s", view.NameOf(h), strings.Join(files.Lacks, ", ")).
			Remedy("put that on one controller first, or take a backup that has it")
	case files.Invalid != "":
		return engine.Refuse(plan.RefusedNextStart, "k0s on %s does not accept the archive's configuration: %s", view.NameOf(h), files.Invalid).
			Remedy("install the k0s that the cluster ran then, or restore the snapshot within the archive alone")
	}
	return dataWouldBeServed(h, file)
}

func dataWouldBeServed(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	switch files := h.Files; {
	case files == nil:
	case files.Fault == cluster.SnapshotLocked:
		return engine.Refuse(plan.RefusedSnapshotKey, "%s", files.Problem).Remedy("then apply again")
	case files.Fault != "":
		return engine.Refuse(plan.RefusedSnapshot, "%s", files.Problem).Remedy("then apply again")
	case files.Problem != "":
		return engine.Refuse(plan.RefusedUnseen, "the files on %s could not be checked: %s", view.NameOf(h), files.Problem).
			Remedy("mend that, and try again").MayClear()
	case files.WrongKey != "":
		return engine.Refuse(plan.RefusedSecrets, "%s could not read the backup's data: %s", view.NameOf(h), files.WrongKey).
			Remedy("add the key of that time to the file for encryption at rest on every controller, or take another backup")
	case file != nil && !cluster.FitsQuota(file.InUse, files.Quota):
		return engine.Refuse(plan.RefusedNoRoom, "the backup has %s even without its history, and etcd's quota on %s is %s",
			view.Bytes(file.InUse), view.NameOf(h), view.Bytes(files.Quota)).
			Remedy("raise quota-backend-bytes on every controller, on k0s under spec.storage.etcd.extraArgs")
	}
	return engine.Go()
}
