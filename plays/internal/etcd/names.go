package etcd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const cureRename = "Take the controller out and bring it back under another name."

// reportName reports a finding about the controller's member or, if it has none, about its host.
func reportName(r *engine.Report, c view.NamedController, format string, args ...any) *engine.Found {
	if c.Member != nil {
		return r.AboutMember(c.Member, format, args...)
	}
	if c.Host == nil {
		f := r.About(c.String(), format, args...)
		f.Request = plan.Request{}
		return f
	}
	f := r.AboutHost(c.Host, format, args...)
	if c.Host.Distribution == cluster.NoDistribution {
		f.ByHand("Give the host a unique, valid, lower-case name before k0s is installed on it.")
	} else if c.Host.K0s.KeepsNoMember() {
		f.ByHand("Give the host a unique, valid name, and restart k0s there.")
	}
	return f
}

var notInHostname = regexp.MustCompile(`[^a-z0-9]+`)

// freeName proposes a valid hostname like the given one, which no controller has.
func freeName(all []view.NamedController, like string) string {
	stem := notInHostname.ReplaceAllString(strings.ToLower(like), "-")
	stem = cmp.Or(strings.Trim(stem[:min(len(stem), 56)], "-"), "controller")
	name := stem
	for n := 2; slices.ContainsFunc(all, func(c view.NamedController) bool { return c.HasName(name) }); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

// WantedNames returns the name that each controller should have.
// A name that is valid and in lower case is kept. Of two controllers with the same name, the first keeps it.
func WantedNames(s *engine.State) map[cluster.HostID]string {
	all := s.NamedControllers()
	wanted := make(map[cluster.HostID]string, len(all))
	var given []view.NamedController
	for _, c := range all {
		if c.Host == nil || len(c.Names) == 0 {
			continue
		}
		name := c.Names[0]
		if view.MixedCase(name) || !view.ValidName(name) {
			name = strings.ToLower(c.Names[len(c.Names)-1])
		}
		if !view.ValidName(name) || slices.ContainsFunc(given, func(other view.NamedController) bool { return other.HasName(name) }) {
			name = freeName(slices.Concat(all, given), name)
		}
		wanted[c.Host.ID] = name
		given = append(given, view.NamedController{Names: []string{name}})
	}
	return wanted
}
