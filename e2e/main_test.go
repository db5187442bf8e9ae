package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/testbed"
	"muster/plays"
)

func TestMain(m *testing.M) {
	os.Exit(testbed.Main(m, "MUSTER_TESTBED", "MUSTER_E2E_BIN", "MUSTER_E2E_RELEASES"))
}

// A site is a testbed site with one cluster in its inventory.
type site struct {
	*testbed.Site
	t testing.TB
	// usual, if set, picks out findings that this release of the distribution cannot be without.
	usual func(plan.Finding) bool
}

func newSite(tb testing.TB) site {
	tb.Helper()
	if !testbed.Enabled() {
		tb.Skip("set MUSTER_TESTBED=1 and run as root on Linux; docs/testing.md lists the packages that this needs")
	}
	return site{Site: testbed.NewSite(tb), t: tb}
}

// subtest runs a part of a test on the same site, and reports whether it has passed or was skipped.
func (s *site) subtest(name string, run func()) bool {
	parent := s.t.(*testing.T)
	return parent.Run(name, func(t *testing.T) {
		s.t = t
		s.ReportTo(t)
		t.Cleanup(func() {
			s.t = parent
			s.ReportTo(parent)
		})
		run()
	})
}

func (s site) audit() plays.Diagnosis {
	s.t.Helper()
	return testbed.Decode[agent.Audit](s.Site, s.Muster("audit", "-o", "json", "--settle", "2s")).Clusters[0]
}

// finds waits until the findings are exactly these. What a cluster has all
// along, by its size alone or from earlier plays, is left out.
func (s site) finds(want ...plan.Code) (d plays.Diagnosis) {
	s.t.Helper()
	s.Until(func() string {
		d = s.audit()
		var got []plan.Code
		for _, f := range d.Findings {
			if !slices.Contains([]plan.Code{plan.HostnameMixedCase, "no-fault-tolerance", "leftovers"}, f.Code) && (s.usual == nil || !s.usual(f)) {
				got = append(got, f.Code)
			}
		}
		if slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return ""
		}
		return fmt.Sprintf("want %v, found %+v, with the gaps %q", want, d.Findings, d.Gaps)
	})
	return d
}

// expectClean wants no finding at all, once the leftovers are gone.
func (s site) expectClean() {
	s.t.Helper()
	s.run(0, "cleanup", "--older-than", "0")
	s.Expect(0, "audit", "--fail-on", "info")
}

func (s site) run(exit int, args ...string) plan.ClusterResult {
	s.t.Helper()
	run := s.Expect(exit, append(append([]string{"run"}, args...), "--yes", "-o", "json")...)
	return testbed.Decode[agent.Result](s.Site, run).Clusters[0]
}

// drill wants every backup in the folder backups to pass, with the phrases in the output.
func (s site) drill(phrases ...string) {
	s.t.Helper()
	run := s.Finish(exec.Command(testbed.Muster(), "backups", "verify", "--all", s.Path("backups")))
	if s.says(run, phrases...); run.Exit != 0 {
		s.t.Errorf("the drill exited %d:\n%s", run.Exit, run)
	}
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

func (s site) refuses(code plan.RefusalCode, args ...string) {
	s.t.Helper()
	if result := s.run(5, args...); result.Refusals[0].Code != code {
		s.t.Fatalf("got %+v, want %s", result.Refusals, code)
	}
}

// sharing keeps a test from running a program that another is still copying.
var sharing sync.Mutex

// shareAs copies a file or a folder to where every host sees it, and returns that path.
func (s site) shareAs(name, source string) string {
	s.t.Helper()
	sharing.Lock()
	defer sharing.Unlock()
	path := filepath.Join(testbed.Dir(), name)
	s.Sh(fmt.Sprintf("[ -e %s ] || cp -rL %q %[1]s", path, source))
	return path
}

// share does that with programs on the PATH.
func (s site) share(programs ...string) (paths []string) {
	s.t.Helper()
	for _, program := range programs {
		paths = append(paths, s.shareAs(program, s.Sh("command -v "+program)))
	}
	return paths
}

// sandboxImage holds a pod's namespaces, and is the workload too.
const sandboxImage = "images.test/sleep:1"

// containerdConfig lets pods start on a machine that lacks CAP_SYS_RESOURCE,
// where nothing may be made safer from the OOM killer than containerd itself.
const containerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
`

// An etcdMember is one entry of etcd's own list.
type etcdMember struct {
	ID        uint64   `json:"ID,string"`
	Name      string   `json:"name"`
	PeerURLs  []string `json:"peerURLs"`
	IsLearner bool     `json:"isLearner"`
}

func decodeMembers(tb testing.TB, reply string) []etcdMember {
	tb.Helper()
	var list struct {
		Members []etcdMember `json:"members"`
	}
	if err := json.Unmarshal([]byte(reply), &list); err != nil {
		tb.Fatal(err)
	}
	return list.Members
}

// cut drops the packets that come in and match any of the rules, until heal.
func cut(h *testbed.Host, rules ...string) {
	h.Sh("nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in " +
		strings.Join(rules, " drop; add rule ip cut in ") + " drop'")
}

func heal(h *testbed.Host) { h.Sh("nft delete table ip cut") }
