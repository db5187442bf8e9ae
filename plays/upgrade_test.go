package plays

import (
	"strings"
	"testing"
)

// Each row has a tag of k0s, and the etcd in its embedded-bins/Makefile.variables.
func TestVerdictsOnPairsOfReleasedVersions(t *testing.T) {
	for _, c := range []struct{ from, etcd, ready, blocked string }{
		{"v1.30.4+k0s.0", "3.5.15", "1.29.9 1.30.4 1.30.14 1.31.14", "1.32.3 1.34.3"},
		{"v1.32.3+k0s.0", "3.5.18", "1.32.13 1.33.4 1.33.13+1.34.10", "1.34.10 1.33.4+1.34.10 1.33.8+1.34.1 1.33.9+1.35.7"},
		{"v1.32.13+k0s.0", "3.5.27", "1.33.13 1.33.9+1.34.1", "1.34.10 1.33.7+1.34.10"},
		{"v1.33.4+k0s.0", "3.5.21", "1.33.13 1.33.9+1.34.3", "1.34.1 1.34.10 1.35.5"},
		{"v1.33.8+k0s.0", "3.5.25", "1.33.9", "1.34.10"},
		{"v1.33.8+k0s.1", "3.5.27", "1.34.10", "1.35.5"},
		{"v1.33.9+k0s.0", "3.5.27", "1.34.1 1.34.10+1.35.7+1.36.3", "1.35.7 1.34.10+1.36.3"},
		{"v1.34.3+k0s.0", "3.6.7", "1.33.13 1.34.10 1.35.1 1.35.7", "1.36.1"},
		{"v1.35.3+k0s.0", "3.6.9", "1.36.3 1.36.1+1.37.0", "1.37.0"},
		{"v1.36.3+k0s.2", "3.6.14", "1.35.5 1.36.3 1.37.0", "1.38.0"},
	} {
		w := newWorld(3, c.from)
		for _, n := range w.nodes {
			n.examine()
			n.database.Version = c.etcd
		}
		for want, paths := range map[Readiness]string{UpgradeIsReady: c.ready, UpgradeIsBlocked: c.blocked} {
			for path := range strings.FieldsSeq(paths) {
				d := Criteria{Targets: targets(t, path)}.Diagnose(w.observe())
				if d.Upgrade != want {
					t.Errorf("%s to %s is %s: %v", c.from, path, d.Upgrade, d.Findings)
				}
				if want == UpgradeIsBlocked {
					followAdvice(t, w, d)
				}
			}
		}
	}
}

// followAdvice requires that the path in the cure is not blocked itself.
func followAdvice(t *testing.T, w *world, blocked Diagnosis) {
	t.Helper()
	for _, f := range blocked.Findings {
		_, advice, _ := strings.Cut(f.Remedy, ": ")
		path, _, _ := strings.Cut(advice, ". ")
		d := Criteria{Targets: targets(t, strings.ReplaceAll(path, ", ", "+"))}.Diagnose(w.observe())
		if d.Upgrade == UpgradeIsBlocked || d.Upgrade == "" {
			t.Errorf("%q leads to %v", f.Remedy, d.Findings)
		}
	}
}

func TestEachControllerIsGivenANameOfItsOwn(t *testing.T) {
	w := newWorld(5, "v1.34.3")
	for line := range strings.Lines("born h1 Node-1\nborn h2 twin\nborn h3 twin\nborn h4 a_b\nhostname h5 other") {
		w.happen(t, strings.Fields(line))
	}
	var got []string
	for _, h := range (Criteria{}).Diagnose(w.observe()).Hosts {
		got = append(got, h.WantedName)
	}
	if want := "node-1 twin twin-2 a-b cp-5"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
