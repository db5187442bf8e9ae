package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
	"muster/plays"
)

// staleAfter is the age at which a host is asked again before a look ends.
const staleAfter = 3 * time.Second

// A survey looks at one cluster, once or again and again.
type survey struct {
	agent   *Agent
	cluster inventory.Cluster
	readers []hostReader
	// benched hosts are not asked again; their last facts stand.
	benched map[int]cluster.Host
	// lister is the host that is asked for the objects along with its probe.
	lister int
	// guarding is set when the looks feed guards: connections stay open, and
	// no facts are left to age while a slow host is awaited.
	guarding bool
	// settled is set once the cross-check has been made and need not be repeated.
	settled bool
	// remediating is set if the management cluster matters even with no learner left.
	remediating bool
	probed      func()
	// validating are the hosts whose configuration is validated in any case.
	validating []cluster.HostID
	// acting is the host of the step in hand.
	acting cluster.HostID
	// askedAt and took describe each host's latest probe.
	askedAt []time.Time
	took    []time.Duration
	// removals are the ones that an etcd was found to have made. It never forgets one.
	removals map[removal]bool
}

// A removal is known for one run of a host's service, since the next may be on other data.
type removal struct {
	host   cluster.HostID
	start  cluster.StartID
	member cluster.MemberID
}

func (a *Agent) newSurvey(c inventory.Cluster) *survey {
	s := &survey{agent: a, cluster: c, benched: map[int]cluster.Host{}, removals: map[removal]bool{}}
	s.askedAt, s.took = make([]time.Time, len(c.Hosts)), make([]time.Duration, len(c.Hosts))
	for _, h := range c.Hosts {
		s.readers = append(s.readers, a.dialer.Reader(h, cluster.Distribution(c.Distribution)))
	}
	return s
}

func (s *survey) close() {
	for _, r := range s.readers {
		r.Close()
	}
}

func (s *survey) bench(obs *cluster.Observation, when func(*cluster.Failure) bool) {
	for i, h := range obs.Hosts {
		if h.Failure != nil && when(h.Failure) {
			s.benched[i] = h
		}
	}
}

// each runs f for the chosen hosts at once, as far as there are slots.
func (s *survey) each(chosen func(i int) bool, f func(i int, r hostReader)) {
	var wg sync.WaitGroup
	for i, r := range s.readers {
		if _, benched := s.benched[i]; benched || !chosen(i) {
			continue
		}
		s.agent.slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-s.agent.slots }()
			if f(i, r); !s.guarding {
				r.Close()
			}
		})
	}
	wg.Wait()
}

// look costs a healthy cluster one command per host. Only a faulty one is asked more.
func (s *survey) look(ctx context.Context) cluster.Observation {
	c := s.cluster
	obs := cluster.Observation{
		Name: cluster.Name(c.Name), Labels: c.Labels, MKE3: c.MKE3, MKE4: c.MKE4, AllowOutage: c.AllowOutage,
		Hosts: make([]cluster.Host, len(c.Hosts)),
	}
	for i, h := range s.benched {
		obs.Hosts[i] = h
	}
	s.each(func(int) bool { return true }, func(i int, r hostReader) {
		var listing cluster.Listing
		obs.Hosts[i], listing = s.probe(ctx, i, r, s.extrasFor(i))
		if i == s.lister {
			obs.Objects = listing
		}
		if s.probed != nil {
			s.probed()
		}
	})
	s.askOfStrangers(ctx, &obs)
	s.followUp(ctx, &obs)
	s.compareConfigs(ctx, &obs)
	s.askManagement(ctx, &obs)
	if s.guarding {
		s.freshen(ctx, &obs)
	}
	return obs
}

func (s *survey) extrasFor(i int) hostops.Extras {
	return hostops.Extras{
		Objects:    i == s.lister,
		CrossCheck: i == s.lister && !s.settled,
		Validate:   slices.Contains(s.validating, cluster.HostID(s.cluster.Hosts[i].ID())),
	}
}

func (s *survey) probe(ctx context.Context, i int, r hostReader, extras hostops.Extras) (cluster.Host, cluster.Listing) {
	s.askedAt[i] = time.Now()
	host, listing := r.Probe(ctx, extras)
	s.took[i] = time.Since(s.askedAt[i])
	return host, listing
}

// freshen comes last in a look, and asks again the hosts whose facts have aged
// while a slow host or a follow-up was awaited. It must be quick itself. So a
// host that was slow is asked about its etcd alone, and only if it is relied on.
func (s *survey) freshen(ctx context.Context, obs *cluster.Observation) {
	stale := make([]bool, len(obs.Hosts))
	for i, h := range obs.Hosts {
		stale[i] = h.Failure == nil && time.Since(s.askedAt[i]) > staleAfter && (s.took[i] < staleAfter || s.reliesOn(h))
	}
	s.each(func(i int) bool { return stale[i] }, func(i int, r hostReader) {
		was, extras := obs.Hosts[i], s.extrasFor(i)
		if s.took[i] >= staleAfter {
			extras = hostops.Extras{EtcdOnly: true}
		}
		host, listing := s.probe(ctx, i, r, extras)
		if host.Failure == nil {
			host.Etcd.Peers, host.Etcd.Removed = was.Etcd.Peers, was.Etcd.Removed
			host.Daemon.Config, host.Daemon.Drifted = was.Daemon.Config, was.Daemon.Drifted
		}
		if host.Failure == nil && extras.EtcdOnly {
			host.K0s = was.K0s
		}
		if extras.Objects {
			if listing.OpenShift != nil && obs.Objects.OpenShift != nil {
				listing.OpenShift.Configs = obs.Objects.OpenShift.Configs
			}
			obs.Objects = listing
		}
		obs.Hosts[i] = host
	})
}

// reliesOn reports whether the step in hand counts on the host's vote, or acts there.
func (s *survey) reliesOn(h cluster.Host) bool {
	return h.Etcd.Linearizable || h.ID == s.acting && h.Failure == nil
}

// age is how long ago the look asked the first of the hosts that are relied on.
func (s *survey) age(obs *cluster.Observation) (oldest time.Duration) {
	for i, h := range obs.Hosts {
		if s.reliesOn(h) {
			oldest = max(oldest, time.Since(s.askedAt[i]))
		}
	}
	return oldest
}

// askOfStrangers tells a removed controller from one with another cluster's data.
func (s *survey) askOfStrangers(ctx context.Context, obs *cluster.Observation) {
	strangers := plays.StandingOf(obs).Strangers
	s.each(func(i int) bool { return len(strangers[obs.Hosts[i].ID]) > 0 }, func(i int, r hostReader) {
		h := &obs.Hosts[i]
		removed := map[cluster.MemberID]bool{}
		unknown := slices.DeleteFunc(slices.Clone(strangers[h.ID]), func(id cluster.MemberID) bool {
			if s.removals[removal{h.ID, h.Service.Start, id}] {
				removed[id] = true
			}
			return removed[id]
		})
		if len(unknown) > 0 {
			maps.Copy(removed, r.Removed(ctx, *h, unknown))
		}
		h.Etcd.Removed = removed
	})
	for _, h := range obs.Hosts {
		for id, removed := range h.Etcd.Removed {
			s.removals[removal{h.ID, h.Service.Start, id}] = removed
		}
	}
}

func (s *survey) followUp(ctx context.Context, obs *cluster.Observation) {
	standing := plays.StandingOf(obs)
	witness := func(i int) bool { return slices.Contains(standing.Witnesses, obs.Hosts[i].ID) }
	// A witness that was asked has been tried; any other host's objects count for nothing.
	tried := -1
	if witness(s.lister) && obs.Objects.Problem != "" {
		tried = s.lister
	}
	for next := range obs.Hosts {
		if slices.Contains(standing.Witnesses, obs.Objects.From) {
			break
		}
		s.each(func(i int) bool { return i == next && i != tried && witness(i) }, func(i int, r hostReader) {
			if obs.Objects = r.Objects(ctx, obs.Hosts[i]); obs.Objects.From != "" {
				s.lister = i
			}
		})
	}
	if len(standing.Absent) > 0 {
		s.each(witness, func(i int, r hostReader) { obs.Hosts[i].Etcd.Peers = r.Peers(ctx, obs.Hosts[i], standing.Absent) })
	}
}

// compareConfigs holds the files of OpenShift nodes in trouble against their config.
func (s *survey) compareConfigs(ctx context.Context, obs *cluster.Observation) {
	if obs.Objects.OpenShift == nil {
		return
	}
	troubled, configs := plays.StandingOf(obs).Troubled, map[string]*hostops.MachineConfig{}
	s.each(func(i int) bool { return len(troubled) > 0 && obs.Hosts[i].ID == obs.Objects.From }, func(i int, r hostReader) {
		obs.Objects.OpenShift.Configs = map[string]bool{}
		for _, t := range troubled {
			for _, name := range []string{t.Node.CurrentConfig, t.Node.DesiredConfig} {
				if _, asked := configs[name]; !asked && name != "" {
					// A config that cannot be read is not known to exist, and the guards say so.
					configs[name], _ = r.MachineConfig(ctx, obs.Hosts[i], name)
					obs.Objects.OpenShift.Configs[name] = configs[name] != nil
				}
			}
		}
	})
	configOf := func(i int) *hostops.MachineConfig {
		if k := slices.IndexFunc(troubled, func(t plays.TroubledNode) bool { return t.Host == obs.Hosts[i].ID }); k >= 0 {
			return configs[troubled[k].Node.CurrentConfig]
		}
		return nil
	}
	s.each(func(i int) bool { return configOf(i) != nil }, func(i int, r hostReader) {
		obs.Hosts[i].Daemon = r.Compare(ctx, obs.Hosts[i], configOf(i))
	})
}

// askManagement leaves a healthy cluster's alone: a login there may need a person.
func (s *survey) askManagement(ctx context.Context, obs *cluster.Observation) {
	switch m := s.cluster.Management; {
	case m == nil:
	case s.remediating || len(plays.Unsettled(obs)) > 0:
		obs.Management = s.agent.dialer.Machines(ctx, *m)
	default:
		obs.Management = &cluster.Management{}
	}
}
