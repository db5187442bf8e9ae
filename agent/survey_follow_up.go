package agent

import (
	"context"
	"maps"
	"slices"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
	"muster/plays"
)

// A removal is known for one run of a host's service, since the next may be on other data.
type removal struct {
	host   cluster.HostID
	start  cluster.StartID
	member cluster.MemberID
}

// askAboutOtherCAs tells a member whose etcd CA was made anew from a host with another cluster's data.
func (s *survey) askAboutOtherCAs(ctx context.Context, obs *cluster.Observation) {
	if !slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool { return h.Etcd.StoredID != 0 }) {
		return
	}
	hosts := plays.MembershipOf(obs).UnderOtherCAs
	s.each(func(i int) bool { return slices.Contains(hosts, obs.Hosts[i].ID) }, func(i int, reader hostReader) {
		obs.Hosts[i] = reader.Stored(ctx, obs.Hosts[i])
	})
}

// askAboutRemovals tells a removed controller from one with another cluster's data.
func (s *survey) askAboutRemovals(ctx context.Context, obs *cluster.Observation) {
	unlisted := plays.MembershipOf(obs).UnlistedIDs
	s.each(func(i int) bool { return len(unlisted[obs.Hosts[i].ID]) > 0 }, func(i int, reader hostReader) {
		h := &obs.Hosts[i]
		removed := map[cluster.MemberID]bool{}
		var unknown []cluster.MemberID
		for _, id := range unlisted[h.ID] {
			if s.removals[removal{h.ID, h.Service.Start, id}] {
				removed[id] = true
			} else {
				unknown = append(unknown, id)
			}
		}
		if len(unknown) > 0 {
			maps.Copy(removed, reader.Removed(ctx, *h, unknown))
		}
		h.Etcd.Removed = removed
	})
	for _, h := range obs.Hosts {
		for id, removed := range h.Etcd.Removed {
			s.removals[removal{h.ID, h.Service.Start, id}] = removed
		}
	}
}

// askHealthyMembers asks the healthy members for the objects, until one has listed
// them, and whether they are connected to the members that are not healthy. Objects from
// any other host count for nothing, since they may be another cluster's.
func (s *survey) askHealthyMembers(ctx context.Context, obs *cluster.Observation) {
	membership := plays.MembershipOf(obs)
	isHealthy := func(i int) bool { return slices.Contains(membership.Healthy, obs.Hosts[i].ID) }
	alreadyFailed := -1
	if isHealthy(s.lister) && obs.Objects.Problem != "" {
		alreadyFailed = s.lister
	}
	for next := range obs.Hosts {
		if slices.Contains(membership.Healthy, obs.Objects.From) {
			break
		}
		s.each(func(i int) bool { return i == next && i != alreadyFailed && isHealthy(i) }, func(i int, reader hostReader) {
			obs.Objects = reader.Objects(ctx, obs.Hosts[i])
			if obs.Objects.From != "" {
				s.lister = i
			}
		})
	}
	if len(membership.Unhealthy) > 0 {
		s.each(isHealthy, func(i int, reader hostReader) {
			obs.Hosts[i].Etcd.Peers = reader.Peers(ctx, obs.Hosts[i], membership.Unhealthy)
		})
	}
}

// askEndpoints asks an external etcd from one control plane after another, until it has answered.
func (s *survey) askEndpoints(ctx context.Context, obs *cluster.Observation) {
	hasData := func(h cluster.Host) bool { return h.Etcd.HasData && h.External == nil }
	answers := func(e cluster.Endpoint) bool { return e.Etcd.Status.MemberID != 0 }
	for next, h := range obs.Hosts {
		if h.External != nil && !slices.ContainsFunc(obs.Hosts, hasData) && !slices.ContainsFunc(obs.Endpoints, answers) {
			s.each(func(i int) bool { return i == next }, func(_ int, reader hostReader) { obs.Endpoints = reader.Endpoints(ctx, h) })
		}
	}
}

// askAboutFiles reads how far each member's files go, and has the survivors try the peer ports of the voters that muster cannot reach.
func (s *survey) askAboutFiles(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	if !needs.Stored && (!needs.StoredInDoubt || !plays.MembershipOf(obs).InDoubt) {
		return
	}
	isController := func(i int) bool {
		h := &obs.Hosts[i]
		return h.Failure == nil && !h.Worker && h.Distribution != cluster.NoDistribution && h.Etcd.Stored == nil
	}
	s.each(isController, func(i int, reader hostReader) { obs.Hosts[i] = reader.Stored(ctx, obs.Hosts[i]) })
	missing := plays.MembershipOf(obs).Missing
	s.each(func(i int) bool { return needs.Stored && len(missing[obs.Hosts[i].ID]) > 0 }, func(i int, reader hostReader) {
		obs.Hosts[i].Etcd.Peers = reader.Peers(ctx, obs.Hosts[i], missing[obs.Hosts[i].ID])
	})
}

// askAboutSetups reads what a listed host would need in order to join, and what its peers have.
func (s *survey) askAboutSetups(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	membership := plays.MembershipOf(obs)
	if len(membership.Uninstalled) == 0 && !needs.Setups {
		return
	}
	concerned := slices.Concat(membership.Uninstalled, membership.Healthy)
	s.each(func(i int) bool {
		h := &obs.Hosts[i]
		return slices.Contains(concerned, h.ID) || needs.Setups && h.Failure == nil && !h.Worker
	}, func(i int, reader hostReader) {
		obs.Hosts[i] = reader.Setup(ctx, obs.Hosts[i])
	})
}

// compareConfigs compares the files of nodes in trouble with their machine config.
func (s *survey) compareConfigs(ctx context.Context, obs *cluster.Observation) {
	troubled := plays.MembershipOf(obs).Troubled
	if len(troubled) == 0 {
		return
	}
	configs := map[string]*hostops.MachineConfig{}
	s.each(func(i int) bool { return obs.Hosts[i].ID == obs.Objects.From }, func(i int, reader hostReader) {
		obs.Objects.OpenShift.Configs = map[string]bool{}
		for _, t := range troubled {
			for _, name := range []string{t.Node.CurrentConfig, t.Node.DesiredConfig} {
				if _, asked := configs[name]; !asked && name != "" {
					// A config that cannot be read is not known to exist, and the guards say so.
					configs[name], _ = reader.MachineConfig(ctx, obs.Hosts[i], name)
					obs.Objects.OpenShift.Configs[name] = configs[name] != nil
				}
			}
		}
	})
	configOf := func(i int) *hostops.MachineConfig {
		for _, t := range troubled {
			if t.Host == obs.Hosts[i].ID {
				return configs[t.Node.CurrentConfig]
			}
		}
		return nil
	}
	s.each(func(i int) bool { return configOf(i) != nil }, func(i int, reader hostReader) {
		obs.Hosts[i].Daemon = reader.Compare(ctx, obs.Hosts[i], configOf(i))
	})
}

// askManagement does not contact the management cluster of a healthy cluster,
// because a login there may need a person.
func (s *survey) askManagement(ctx context.Context, needs op.Needs, obs *cluster.Observation) *cluster.Management {
	switch management := s.cluster.Management; {
	case management == nil:
		return nil
	case needs.Management || len(plays.Unsettled(obs)) > 0:
		return s.agent.dialer.Machines(ctx, *management)
	default:
		return &cluster.Management{}
	}
}
