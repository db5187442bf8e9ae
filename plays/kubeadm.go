package plays

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A flaw is the patches of one minor line whose kubeadm is known to send its
// own calls to the new learner: from first to last. fixed is 0 if none is known.
type flaw struct{ first, last, fixed uint64 }

var (
	upstreamFlaws = map[uint64]flaw{32: {12, 13, 0}, 33: {8, 9, 10}, 34: {4, 5, 6}, 35: {1, 2, 3}}
	vksFlaws      = map[uint64]flaw{34: {0, 5, 8}, 35: {0, 2, 5}}
)

// kubeadmHint says what the version suggests of a stuck learner. The member
// list has decided already. The joining host's kubeadm is the one that counts.
func (r *roll) kubeadmHint(m *member) string {
	const bug = `"rpc not supported for learner"`
	text := r.holders[0].Pod.Version
	if m.host != nil {
		text = cmp.Or(m.host.Pod.Version, text)
	}
	v, err := semver.NewVersion(text)
	if err != nil {
		return "kubeadm's version is unknown, so look for " + bug + " in that host's cloud-init log"
	}
	name, flaws := "kubeadm", upstreamFlaws
	if strings.Contains(text, "vmware") {
		name, flaws = "VKS", vksFlaws
	}
	switch f, listed := flaws[v.Minor()]; {
	case listed && f.first <= v.Patch() && v.Patch() <= f.last:
		fix := ""
		if f.fixed > 0 {
			fix = fmt.Sprintf(", fixed in v1.%d.%d", v.Minor(), f.fixed)
		}
		return fmt.Sprintf("%s %s is known for %s%s", name, text, bug, fix)
	case v.Minor() > 35 || f.fixed > 0 && v.Patch() >= f.fixed:
		return fmt.Sprintf("%s %s has the fix for %s, so look for another cause", name, text, bug)
	}
	return fmt.Sprintf("%s %s is not known for %s, but lacks the fix", name, text, bug)
}
