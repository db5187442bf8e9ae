package etcd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

const cureRename = "Take the controller out and bring it back under another name."

// reportName reports a finding on whatever is known of a controller.
func reportName(r *engine.Report, c view.NamedController, format string, args ...any) *engine.Found {
	if c.Member != nil {
		return r.AboutMember(c.Member, format, args...)
	}
	if c.Host == nil {
		f := r.About(c.String(), format, args...)
		f.Request = spec.Request{}
		return f
	}
	f := r.AboutHost(c.Host, format, args...)
	if c.Host.Distribution == cluster.NoDistribution {
		f.ByHand("Give the host a unique, valid, lower-case name before k0s is installed on it.")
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
