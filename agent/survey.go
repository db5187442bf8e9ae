package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
	"muster/plays"
)

// staleAfter is how old a host's facts may be when a guard reads them.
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
}

func (a *Agent) newSurvey(c inventory.Cluster) *survey {
	s := &survey{agent: a, cluster: c, benched: map[int]cluster.Host{}}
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
	readAt := make([]time.Time, len(c.Hosts))
	probe := func(i int, r hostReader) {
		host, listing := r.Probe(ctx, hostops.Extras{Objects: i == s.lister, CrossCheck: i == s.lister && !s.settled})
		if obs.Hosts[i], readAt[i] = host, time.Now(); i == s.lister {
			obs.Objects = listing
		}
		if s.probed != nil {
			s.probed()
		}
	}
	s.each(func(int) bool { return true }, probe)
	if ended := time.Now(); s.guarding {
		s.each(func(i int) bool { return ended.Sub(readAt[i]) > staleAfter }, probe)
	}
	s.followUp(ctx, &obs)
	s.compareConfigs(ctx, &obs)
	s.askManagement(ctx, &obs)
	return obs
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
