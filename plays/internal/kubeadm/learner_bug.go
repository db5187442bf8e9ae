package kubeadm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"muster/plays/internal/engine"
)

// A flaw is the range of patch releases, within one minor version, whose kubeadm sends its own etcd calls to the new
// learner. fixed is the patch release with the fix, or 0 if none is known.
type flaw struct{ first, last, fixed uint64 }

var (
	upstreamFlaws = map[uint64]flaw{32: {12, 13, 0}, 33: {8, 9, 10}, 34: {4, 5, 6}, 35: {1, 2, 3}}
	vksFlaws      = map[uint64]flaw{34: {0, 5, 8}, 35: {0, 2, 5}}
)

// hintAtVersion adds to a stuck learner's finding whether kubeadm has that bug. The version on the joining host is the one
// that counts.
func hintAtVersion(s *engine.State, f *engine.Found) {
	version := s.DataHosts[0].Pod.Version
	if h := s.Host(f.Host); h != nil {
		version = cmp.Or(h.Pod.Version, version)
	}
	f.Message += "; " + describeVersion(version)
}

func describeVersion(text string) string {
	const bug = `"rpc not supported for learner"`
	v, err := semver.NewVersion(text)
	if err != nil {
		return "kubeadm's version is unknown, so look for " + bug + " in that host's cloud-init log"
	}
	name := "kubeadm " + text
	f, listed := upstreamFlaws[v.Minor()]
	if strings.Contains(text, "vmware") {
		name = "VKS " + text
		f, listed = vksFlaws[v.Minor()]
	}
	switch affected := listed && f.first <= v.Patch() && v.Patch() <= f.last; {
	case affected && f.fixed > 0:
		return fmt.Sprintf("%s is known for %s, fixed in v1.%d.%d", name, bug, v.Minor(), f.fixed)
	case affected:
		return fmt.Sprintf("%s is known for %s", name, bug)
	case v.Minor() > 35 || f.fixed > 0 && v.Patch() >= f.fixed:
		return fmt.Sprintf("%s has the fix for %s, so look for another cause", name, bug)
	}
	return fmt.Sprintf("%s is not known to fail with %s, but lacks the fix", name, bug)
}
