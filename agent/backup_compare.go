package agent

import (
	"context"
	"errors"
	"maps"
	"slices"

	"muster/cluster"
	"muster/hostops"
	"muster/plays"
)

// compareData fails if a majority contradicts the member on a host, and gives a doubt if none agrees with it.
//
// A member with a bad page panics as it hashes, while a snapshot does not harm it.
// So no more members are asked than it takes, and one that the quorum cannot spare has its database checked first.
func (b *backupRun) compareData(ctx context.Context, id cluster.HostID) (doubt string, err error) {
	membership := plays.MembershipOf(&b.obs)
	if len(membership.Identity.Members) <= 1 {
		return "", nil
	}
	for i := range b.obs.Hosts {
		b.obs.Hosts[i].Vitals.Deep = nil
	}
	asked := []cluster.HostID{id}
	agreement := plays.AgreementWith(&b.obs, id)
	for _, i := range b.leaderLast() {
		h := &b.obs.Hosts[i]
		if h.ID == id || !slices.Contains(b.sound, h.ID) || !b.mayHash(ctx, i) {
			continue
		}
		asked = append(asked, h.ID)
		if len(asked) < membership.Quorum {
			continue
		}
		b.askForHashes(ctx, &b.obs, asked)
		asked = slices.DeleteFunc(asked, b.gaveNoHash)
		agreement = plays.AgreementWith(&b.obs, id)
		if agreement.Doubt == "" {
			break
		}
	}
	for _, odd := range slices.Sorted(maps.Keys(agreement.Odd)) {
		b.distrust(odd)
		b.blame(odd, agreement.Odd[odd])
	}
	if fault := agreement.Odd[id]; fault != "" {
		return "", errors.New(fault)
	}
	return agreement.Doubt, nil
}

// mayHash reports whether the ith host may be asked for a hash.
// A member whose database was not checked may crash, and so counts as lost until it has answered.
func (b *backupRun) mayHash(ctx context.Context, i int) bool {
	h := b.obs.Hosts[i]
	switch {
	case slices.Contains(b.checked, h.ID):
		return true
	case b.spare > 0:
		b.spare--
		return true
	}
	err := b.readers[i].CheckDatabase(ctx, h, b.catalog.store.WorkFolder())
	if errors.Is(err, hostops.ErrDamaged) {
		b.distrust(h.ID)
	}
	if err != nil {
		b.blame(h.ID, err.Error())
		return false
	}
	b.checked = append(b.checked, h.ID)
	return true
}

// gaveNoHash reports whether a member that was asked for its hash has failed.
// It distrusts such a member, and counts any other as checked.
func (b *backupRun) gaveNoHash(id cluster.HostID) bool {
	h := b.obs.Host(id)
	if problem := h.Vitals.Deep.Hash.Problem; problem != "" {
		b.distrust(id)
		b.blame(id, "it gave no hash of its data, as when that has a bad page: "+problem)
		return true
	}
	// A member that has hashed its data has read every page of it.
	if !slices.Contains(b.checked, id) {
		b.checked = append(b.checked, id)
		b.spare++
	}
	return false
}
