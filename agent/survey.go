package agent

import (
	"context"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
)

// A survey looks at one cluster, once or again and again. Hosts are known by
// their index in the inventory's cluster.
type survey struct {
	agent   *Agent
	cluster inventory.Cluster
	readers []hostReader
	// workerReaders are those of the workers that were read last.
	workerReaders map[string]hostReader
	// afterUse is given each reader whenever it has answered.
	afterUse func(hostReader)
	// onProbed is called as each host of an observation has been read.
	onProbed func()
	// skipsCrossCheck leaves out `k0s etcd member-list`, which costs its host half as much as the whole probe.
	// A watch sets it where only the time calls for an audit.
	skipsCrossCheck bool

	// excluded hosts are not asked again; their last facts stand.
	excluded map[int]cluster.Host
	// lister is the host that is asked for the objects along with its probe.
	lister int
	// askedAt and took describe each host's latest probe.
	askedAt []time.Time
	took    []time.Duration
	// removals are the ones that an etcd was found to have made. It never forgets one.
	removals map[removal]bool
}

// An audit closes each connection after use, since a fleet may have more hosts
// than a process has descriptors. An apply observes many times, and keeps them.
func closeAfterUse(reader hostReader) { reader.Close() }
func keepOpen(hostReader)             {}

func (a *Agent) newSurvey(c inventory.Cluster, afterUse func(hostReader)) *survey {
	s := &survey{
		agent:    a,
		cluster:  c,
		afterUse: afterUse,
		onProbed: func() {},
		excluded: map[int]cluster.Host{},
		askedAt:  make([]time.Time, len(c.Hosts)),
		took:     make([]time.Duration, len(c.Hosts)),
		removals: map[removal]bool{},
	}
	for _, h := range c.Hosts {
		s.readers = append(s.readers, a.dialer.Reader(h, cluster.Distribution(c.Distribution)))
	}
	return s
}

func (s *survey) close() {
	for _, reader := range s.readers {
		reader.Close()
	}
	s.closeWorkers()
}

func (s *survey) closeWorkers() {
	for _, reader := range s.workerReaders {
		reader.Close()
	}
}

func (s *survey) hostID(i int) cluster.HostID { return cluster.HostID(s.cluster.Hosts[i].ID()) }

func (s *survey) listerID() cluster.HostID {
	if len(s.cluster.Hosts) == 0 {
		return ""
	}
	return s.hostID(s.lister)
}

func (s *survey) excludeHost(i int, lastFacts cluster.Host) { s.excluded[i] = lastFacts }

func (s *survey) excludeFailed(obs *cluster.Observation) {
	for i, h := range obs.Hosts {
		if h.Failure != nil {
			s.excludeHost(i, h)
		}
	}
}

func (s *survey) includeHost(id cluster.HostID) {
	for i := range s.excluded {
		if s.hostID(i) == id {
			delete(s.excluded, i)
		}
	}
}

// each runs ask for the chosen hosts at once, as far as there are slots.
func (s *survey) each(chosen func(i int) bool, ask func(i int, reader hostReader)) {
	var reads []func()
	for i, reader := range s.readers {
		if _, excluded := s.excluded[i]; excluded || !chosen(i) {
			continue
		}
		reads = append(reads, func() {
			ask(i, reader)
			s.afterUse(reader)
		})
	}
	s.agent.slots.run(reads)
}

// observe costs a healthy cluster one command per host. Only a faulty one is asked more.
func (s *survey) observe(ctx context.Context, needs op.Needs) cluster.Observation {
	c := s.cluster
	obs := cluster.Observation{
		Name: cluster.Name(c.Name), Labels: c.Labels, MKE3: c.MKE3, MKE4: c.MKE4, AllowOutage: c.AllowOutage,
		Hosts: make([]cluster.Host, len(c.Hosts)), ListedWorkers: len(workersOf(c)), Listed: cluster.Distribution(c.Distribution),
	}
	needs.ObjectsFrom = s.listerID()
	for i, h := range s.excluded {
		obs.Hosts[i] = h
	}
	s.each(func(int) bool { return true }, func(i int, reader hostReader) {
		host, listing := s.probe(ctx, i, reader, needs)
		obs.Hosts[i] = host
		if i == s.lister {
			obs.Objects = listing
		}
		s.onProbed()
	})
	s.probeEmptyHosts(ctx, needs, &obs)
	s.askAboutOtherCAs(ctx, &obs)
	s.askAboutRemovals(ctx, &obs)
	s.askHealthyMembers(ctx, &obs)
	s.askEndpoints(ctx, &obs)
	s.askAboutFiles(ctx, needs, &obs)
	s.askAboutPaths(ctx, needs, &obs)
	s.askAboutSetups(ctx, needs, &obs)
	s.askBeforeFirstStop(ctx, needs, &obs)
	s.compareConfigs(ctx, &obs)
	obs.Management = s.askManagement(ctx, needs, &obs)
	return obs
}

func (s *survey) probe(ctx context.Context, i int, reader hostReader, needs op.Needs) (cluster.Host, cluster.Listing) {
	s.askedAt[i] = time.Now()
	host, listing := reader.Probe(ctx, needs)
	s.took[i] = time.Since(s.askedAt[i])
	return host, listing
}

// lastAnswer is when the latest probe ended.
func (s *survey) lastAnswer() (last time.Time) {
	for i, asked := range s.askedAt {
		if ended := asked.Add(s.took[i]); ended.After(last) {
			last = ended
		}
	}
	return last
}
