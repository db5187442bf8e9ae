// Package e2e runs the muster binary against real programs in the testbed.
package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"muster/agent"
	"muster/internal/testbed"
	"muster/plays"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m, "MUSTER_TESTBED", "MUSTER_E2E_BIN")) }

// A site is a testbed site with one cluster in its inventory.
type site struct {
	*testbed.Site
	t testing.TB
}

func newSite(tb testing.TB) site {
	tb.Helper()
	if !testbed.Enabled() {
		tb.Skip("set MUSTER_TESTBED=1 and run as root on Linux; docs/testing.md lists the packages that this needs")
	}
	return site{testbed.NewSite(tb), tb}
}

func (s site) audit() plays.Diagnosis {
	s.t.Helper()
	return testbed.Decode[agent.Audit](s.Site, s.Muster("audit", "-o", "json", "--settle", "2s")).Clusters[0]
}

// finds waits until the findings are exactly these. What a cluster has all
// along, or by its size alone, is left out.
func (s site) finds(want ...plays.Code) (d plays.Diagnosis) {
	s.t.Helper()
	s.Until(func() string {
		d = s.audit()
		var got []plays.Code
		for _, f := range d.Findings {
			if f.Code != plays.HostnameMixedCase && f.Code != plays.NoFaultTolerance {
				got = append(got, f.Code)
			}
		}
		if slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return ""
		}
		return fmt.Sprintf("found %+v, want %v", d, want)
	})
	return d
}

func (s site) run(exit int, args ...string) agent.ClusterResult {
	s.t.Helper()
	run := s.Expect(exit, append(append([]string{"run"}, args...), "--yes", "-o", "json")...)
	return testbed.Decode[agent.Result](s.Site, run).Clusters[0]
}

// says fails the test unless the text, however it is wrapped, has all the phrases.
func (s site) says(text fmt.Stringer, phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), phrase) {
			s.t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func (s site) refuses(code plays.RefusalCode, args ...string) {
	s.t.Helper()
	if result := s.run(5, args...); result.Refusals[0].Code != code {
		s.t.Fatalf("got %+v, want %s", result.Refusals, code)
	}
}
