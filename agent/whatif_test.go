package agent

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

func diagnosisOf(name string, health ...cluster.Health) plays.Diagnosis {
	d := plays.Diagnosis{Name: cluster.Name(name), Distribution: cluster.K0s}
	for i, h := range health {
		id := cluster.HostID(fmt.Sprint(name, i))
		d.Hosts = append(d.Hosts, plays.HostReport{ID: id})
		d.Members = append(d.Members, plays.MemberReport{ID: cluster.MemberID(i + 1), Host: id, Health: h})
	}
	return d
}

func TestWhatIfSaysUnknownOnlyWhereTheUnseenDecide(t *testing.T) {
	const up, down, unseen = cluster.Healthy, cluster.Unhealthy, cluster.HealthUnknown
	for _, c := range []struct {
		health []cluster.Health
		want   Fate
	}{
		{[]cluster.Health{up, up, up}, KeepsQuorum},
		{[]cluster.Health{down, up, up}, KeepsQuorum},
		{[]cluster.Health{unseen, up, up}, KeepsQuorum},
		{[]cluster.Health{up, up, down}, LosesQuorum},
		{[]cluster.Health{up, up, unseen}, FateUnknown},
		{[]cluster.Health{up, down, unseen}, LosesQuorum},
		{[]cluster.Health{up}, LosesQuorum},
	} {
		w, err := NewWhatIf(&Audit{Clusters: []plays.Diagnosis{diagnosisOf("h", c.health...)}}, []string{"h0"}, false)
		if err != nil || w.Clusters[0].Fate != c.want {
			t.Errorf("the first of %v: got %s, %v", c.health, asJSON(w), err)
		}
	}
}

func TestBatchesAreSafeCoverEveryHostAndCouldNotBeFewer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		audit, hosts, fewest := &Audit{}, 0, 0
		health := rapid.SampledFrom([]cluster.Health{
			cluster.Healthy, cluster.Healthy, cluster.Healthy, cluster.Unhealthy, cluster.HealthUnknown,
		})
		for i, members := range rapid.SliceOfN(rapid.SliceOfN(health, 1, 7), 1, 5).Draw(t, "fleet") {
			audit.Clusters, hosts = append(audit.Clusters, diagnosisOf(fmt.Sprintf("c%d-", i), members...)), hosts+len(members)
			healthy := len(slices.DeleteFunc(slices.Clone(members), func(h cluster.Health) bool { return h != cluster.Healthy }))
			// Taken in n even batches, the largest must leave more than half.
			for n := 1; n <= healthy; n++ {
				if 2*(healthy-(healthy+n-1)/n) > len(members) {
					fewest = max(fewest, n)
					break
				}
			}
		}
		w, err := NewWhatIf(audit, nil, true)
		if err != nil || len(w.Batches) != fewest || len(slices.Concat(w.Batches...))+len(w.Unsafe) != hosts {
			t.Fatalf("want %d batches of %d hosts: %s, %v", fewest, hosts, asJSON(w), err)
		}
		for _, batch := range w.Batches {
			var down []string
			for _, h := range batch {
				down = append(down, string(h.Host))
			}
			if alone, err := NewWhatIf(audit, down, false); err != nil || alone.Count(KeepsQuorum) != len(alone.Clusters) {
				t.Fatalf("the batch %v is not safe: %v", down, err)
			}
		}
	})
}

func TestNoBatchHasAHostThatMustNotBeRestarted(t *testing.T) {
	const up = cluster.Healthy
	for code, want := range map[plan.Code]int{
		"corrupted-removal": 1, "config-invalid": 1, "leave-pending": 3, "cr-status-stale": 0,
	} {
		d := diagnosisOf("h", up, up, up)
		d.Findings = []plan.Finding{{Code: code, Host: "h1", Ignored: "known"}}
		w, err := NewWhatIf(&Audit{Clusters: []plays.Diagnosis{d}}, nil, true)
		if err != nil || len(w.Unsafe) != want || len(w.Batches) != 3-want {
			t.Errorf("%s: %s, %v", code, asJSON(w), err)
		}
	}
}

func TestShardsCoverTheFleetOnceAndNeverMove(t *testing.T) {
	var clusters []inventory.Cluster
	for _, name := range []string{"athens", "berlin", "cork", "delft", "essen", "faro"} {
		clusters = append(clusters, inventory.Cluster{Name: name})
	}
	got := ""
	for index := range 3 {
		for _, c := range (Shard{index, 3}).of(clusters) {
			got += fmt.Sprint(c.Name, index, " ")
		}
	}
	if want := "essen0 cork1 faro1 athens2 berlin2 delft2 "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMergeStaysIncompleteUntilEveryShardIsThere(t *testing.T) {
	shard := func(index, count int) *Audit { return &Audit{Shard: Shard{index, count}} }
	partial, err := MergeAudits(shard(0, 3), shard(2, 3))
	if err != nil || partial.Complete() {
		t.Fatal(asJSON(partial), err)
	}
	if again, err := MergeAudits(partial); err != nil || again.Complete() {
		t.Error(asJSON(again), err)
	}
	if whole, err := MergeAudits(partial, shard(1, 3)); err != nil || !whole.Complete() {
		t.Error(asJSON(whole), err)
	}
	if _, err := MergeAudits(partial, shard(1, 2)); err == nil {
		t.Error("shards of two runs were merged")
	}
}

func TestTheDefaultParallelismFitsTheOpenFileLimit(t *testing.T) {
	for _, limit := range []uint64{128, 256, 1024, 1 << 20, 1<<64 - 1} {
		if n := defaultParallel(limit); n < 32 || uint64(2*n+32) > limit {
			t.Errorf("%d at once with %d files", n, limit)
		}
	}
}
