package k0s

import (
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestASchedulerCountsOnceItHasStayedUp(t *testing.T) {
	startedAt := func(second string) string { return "7 (x) S" + strings.Repeat(" 0", 18) + " " + second + "00" }
	log := string(journal("998 kube-scheduler> Error: unknown flag: --x", "998 kube-scheduler respawning in 5s",
		"999 kube-controller-manager> Error: beside the point", "999 kube-controller-manager respawning in 5s"))
	for name, c := range map[string]struct {
		facts []string
		want  []cluster.Exit
	}{
		"disabled":         {nil, nil},
		"running":          {[]string{"enabled-kube-scheduler", "yes", "stat-kube-scheduler", startedAt("96")}, nil},
		"only just begun":  {[]string{"enabled-kube-scheduler", "yes", "stat-kube-scheduler", startedAt("99")}, []cluster.Exit{{Program: "kube-scheduler"}}},
		"between two runs": {[]string{"enabled-kube-scheduler", "yes", "log", log}, []cluster.Exit{{Program: "kube-scheduler", Line: "Error: unknown flag: --x"}}},
	} {
		h := cluster.Host{Vitals: cluster.Vitals{Time: time.Unix(1000, 0)}}
		readStopped(&h, scripttest.Parse(scripttest.Frames(append(c.facts, "uptime", "100.00 0", "api-stat", startedAt("30"))...), ""))
		if !slices.Equal(h.Vitals.Stopped, c.want) || h.Vitals.SettledSeconds != 70*len(c.want) {
			t.Errorf("%s: got %+v after %d s", name, h.Vitals.Stopped, h.Vitals.SettledSeconds)
		}
	}
}
