package report

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

func TestTheAnswerForTheFleetComesFirstAndGroupsTheRestByReason(t *testing.T) {
	judged := func(name cluster.Name, verdict plays.Readiness, note string, findings ...plan.Finding) plays.Diagnosis {
		return plays.Diagnosis{
			Name: name, Complete: true, Targets: []string{"v1.35.4", "v1.35.5"}, Upgrade: verdict, UpgradeNote: note, Findings: findings,
			Hosts: []plays.HostReport{{ID: "h1", Version: "v1.34.3"}, {ID: "h2", Version: "v1.34.3"}, {Version: "v1.30.0", Worker: true}},
		}
	}
	name := plan.Finding{Code: plan.HostnameMixedCase, Severity: plan.Critical, Remedy: "Rename it."}
	flags := plan.Finding{Code: "upgrade-blocked", Severity: plan.Critical, Reason: "flags are dropped", Remedy: "Drop them."}
	accepted := plan.Finding{Code: plan.MemberDown, Severity: plan.Critical, Ignored: "known"}
	audit := &agent.Audit{Clusters: []plays.Diagnosis{
		judged("a", plays.UpgradeIsReady, ""),
		judged("b", plays.UpgradeIsUnknown, "it is far away"),
		judged("c", plays.UpgradeIsBlocked, "", flags, name, name, accepted),
		judged("d", plays.UpgradeIsBlocked, "", name),
	}}
	got, _, _ := strings.Cut(render(t, audit, Table), "\nc: ")
	if diff := cmp.Diff(`1 of 4 ready for v1.35.5 by way of v1.35.4; 2 blocked; 1 unknown.
Audited 0001-01-01 00:00:00 UTC. Running now: v1.34.3 on 4 clusters.

Blocked by hostname-mixed-case: 2 clusters
  c, d
  Cure: Rename it.

Blocked, since flags are dropped: 1 cluster
  c
  Cure: Drop them.

Unknown, since it is far away: 1 cluster
  b

Ready: 1 cluster
  a
`, got); diff != "" {
		t.Error(diff)
	}
	junit := render(t, audit, JUnit)
	if strings.Count(junit, `name="ready for v1.35.5 by way of v1.35.4"`) != 4 || strings.Count(junit, `<failure message="blocked"`) != 2 {
		t.Errorf("got %s", junit)
	}
	if metrics := render(t, audit, Prometheus); strings.Count(metrics, "muster_cluster_upgrade_ready{") != 3 {
		t.Errorf("an unknown verdict has a value:\n%s", metrics)
	}
}

func TestEachControllerHasOneRowAndSoHasAMemberWithoutAHost(t *testing.T) {
	audit := &agent.Audit{Clusters: []plays.Diagnosis{{
		Name: "edge",
		Hosts: []plays.HostReport{
			{ID: "h1", Hostname: "=Node", Version: "v1.34.3", WantedName: "node"}, {ID: "alias", SameAs: "h1"}, {ID: "w1", Worker: true},
		},
		Members: []plays.MemberReport{{Name: "gone", PeerURL: "https://192.0.2.9:2380"}, {Name: "Node", Host: "h1", Object: "node"}},
	}}}
	var out bytes.Buffer
	if err := Audit(&out, audit, Options{Format: CSV, View: ByController}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&out).ReadAll()
	if diff := cmp.Diff([][]string{
		{"cluster", "address", "hostname", "member", "object", "version", "wantedName", "upgrade"},
		{"edge", "h1", "'=Node", "Node", "node", "v1.34.3", "node", ""},
		{"edge", "192.0.2.9", "", "gone", "", "", "", ""},
	}, rows); diff != "" {
		t.Error(diff, err)
	}
}
