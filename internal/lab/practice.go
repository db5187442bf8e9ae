package lab

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// A drill is a cluster with a fault to practise on.
type drill struct {
	Spec
	spoil func(*Cluster) error
}

func drills() []drill {
	return []drill{
		{Spec{Name: "edge-athens", Hosts: Named("ath-1", "ath-2", "ath-3"), Version: ByID}, func(*Cluster) error { return nil }},
		{
			Spec{Name: "edge-berlin", Hosts: []HostSpec{{Hostname: "ber-1"}, {Hostname: "ber-2"},
				{Hostname: "ber-3", DataDir: "/srv/k0s", OpenRC: true, Doas: true}}},
			func(c *Cluster) error { return errors.Join(c.Hosts[1].NeverWritten(), c.Hosts[2].Stale()) },
		},
		{
			Spec{Name: "edge-cork", Hosts: Named("Cork-1", "cork-2", "cork-3", "cork-4")},
			func(c *Cluster) error { return c.Hosts[0].AskToLeave() },
		},
		{
			Spec{Name: "edge-delft", Hosts: Named("del-1", "del-2", "del-3"), Version: ByID},
			func(c *Cluster) error {
				c.Hosts[1].Stop()
				c.Hosts[2].Stop()
				return nil
			},
		},
	}
}

// Practice starts a fleet of a few clusters, most of them faulty.
func Practice(dir string) (*Fleet, error) {
	f, err := New(dir)
	if err != nil {
		return nil, err
	}
	all := drills()
	errs := make([]error, len(all))
	var wg sync.WaitGroup
	for i, d := range all {
		d.StartDelay = 300 * time.Millisecond
		wg.Go(func() {
			var c *Cluster
			if c, errs[i] = f.Add(d.Spec); errs[i] == nil {
				errs[i] = d.spoil(c)
			}
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Cluster finds a cluster by its name.
func (f *Fleet) Cluster(name string) *Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clusters[slices.IndexFunc(f.clusters, func(c *Cluster) bool { return c.spec.Name == name })]
}
