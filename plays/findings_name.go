package plays

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
)

// objectNamePattern is Kubernetes' rule for the name of an object.
var objectNamePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func validName(name string) bool {
	return len(name) <= 253 && objectNamePattern.MatchString(strings.ToLower(name))
}

func mixedCase(name string) bool { return name != strings.ToLower(name) }

// A seat is one controller: a host, a member, or both.
type seat struct {
	host   *cluster.Host
	member *member
	// names are the member's name and the one that the next start would give it.
	names []string
}

func (r *roll) seats() []seat {
	var seats []seat
	for _, h := range r.controllers() {
		// A removed host cannot take a name until it is reset, and is checked again then.
		if r.expelled(h) && !h.Service.Active {
			continue
		}
		s := seat{host: h, member: r.memberOn(h)}
		if s.member != nil && s.member.Started() {
			s.names = append(s.names, s.member.Name)
		}
		if next := nextName(h); next != "" {
			s.names = append(s.names, next)
		}
		seats = append(seats, s)
	}
	for _, m := range r.members {
		if m.host == nil && m.Started() {
			seats = append(seats, seat{member: m, names: []string{m.Name}})
		}
	}
	return append(seats, r.listedOnly(seats)...)
}

// listedOnly is the last resort where etcd's API is out of reach: the names in
// `k0s etcd member-list` that no host accounts for.
func (r *roll) listedOnly(seats []seat) []seat {
	i := slices.IndexFunc(r.holders, func(h *cluster.Host) bool { return len(h.K0s.MemberList) > 0 })
	if len(r.members) > 0 || i < 0 {
		return nil
	}
	var extra []seat
	for _, name := range slices.Sorted(maps.Keys(r.holders[i].K0s.MemberList)) {
		if name != "" && !slices.ContainsFunc(seats, func(s seat) bool { return s.bears(name) }) {
			extra = append(extra, seat{names: []string{name}})
		}
	}
	return extra
}

func (s seat) bears(name string) bool {
	return slices.ContainsFunc(s.names, func(own string) bool { return strings.EqualFold(own, name) })
}

func (s seat) String() string {
	switch {
	case s.host != nil:
		return string(s.host.ID)
	case s.member != nil:
		return s.member.String()
	}
	return s.names[0]
}

func (r *roll) seatFinding(code Code, s seat, message string) Finding {
	switch {
	case s.member != nil:
		f := r.memberFinding(code, s.member, message)
		if f.Command != "" && code != HostnameMixedCase {
			f.Command += " --hostname " + r.freeName(s.names[0])
		}
		return f
	case s.host != nil:
		f := r.hostFinding(code, s.host, message)
		if f.Command != "" && code != HostnameMixedCase {
			f.Command += " --hostname " + r.freeName(s.names[0])
		}
		if s.host.Distribution == cluster.NoDistribution {
			f.Remedy = "Give the host a unique, valid, lower-case name before k0s is installed on it."
		}
		return f
	}
	f := r.finding(code, s.String(), message)
	f.Command = ""
	return f
}

var notInHostname = regexp.MustCompile(`[^a-z0-9]+`)

// freeName proposes a valid hostname like the given one, which no controller has.
func (r *roll) freeName(like string) string {
	stem := notInHostname.ReplaceAllString(strings.ToLower(like), "-")
	stem = cmp.Or(strings.Trim(stem[:min(len(stem), 56)], "-"), "controller")
	name, seats := stem, r.seats()
	for n := 2; slices.ContainsFunc(seats, func(s seat) bool { return s.bears(name) }); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

func (r *roll) nameFindings(target Version) []Finding {
	var found []Finding
	seats := r.seats()
	for n, s := range seats {
		if i := slices.IndexFunc(s.names, func(name string) bool { return !validName(name) }); i >= 0 {
			found = append(found, r.seatFinding(HostnameInvalid, s,
				fmt.Sprintf("%q is no valid name: use letters, digits, hyphens and dots", s.names[i])))
		}
		if i := slices.IndexFunc(s.names, mixedCase); i >= 0 {
			f := r.seatFinding(HostnameMixedCase, s, fmt.Sprintf("%q has upper case in it", s.names[i]))
			severity, why := r.mixedCaseSeverity(target)
			f.Severity, f.Message = severity, f.Message+"; "+why
			if severity == Info {
				f.Command, f.Remedy = "", "Nothing needs to be done."
			}
			found = append(found, f)
		}
		for k, other := range seats {
			if i := slices.IndexFunc(s.names, other.bears); k != n && i >= 0 {
				found = append(found, r.seatFinding(HostnameDuplicate, s, fmt.Sprintf("%q is also the name of %s", s.names[i], other)))
				break
			}
		}
		if s.member != nil && s.member.Started() && r.holds(s.host) && s.host.Distribution == cluster.K0s {
			found = append(found, r.driftFindings(s.member)...)
		}
	}
	return found
}

func (r *roll) mixedCaseSeverity(target Version) (Severity, string) {
	const byName = "matches members by name and cannot remove this one"
	hosts := r.controllers()
	unmanaged := func(h *cluster.Host) bool {
		return h.K0s.Storage == cluster.Kine || h.K0s.Storage == cluster.ExternalEtcd
	}
	switch {
	case !r.runs(RepairCR):
		return Info, "harmless, since only k0s looks members up by a lower-cased name"
	case len(r.holders) == 0 && slices.ContainsFunc(hosts, unmanaged):
		return Info, "harmless, since k0s manages no etcd members here"
	case target.matchesByID():
		return Info, "harmless on the target version, which matches members by ID"
	case target.known():
		return Critical, "the target version " + byName
	}
	for _, h := range hosts {
		text := cmp.Or(h.K0s.Version, h.K0s.DiskVersion)
		switch v := parseVersion(text); {
		case !v.known():
			return Critical, "with the k0s version unknown (see --target-version), assume that it " + byName
		case !v.matchesByID():
			return Critical, fmt.Sprintf("k0s %s %s", text, byName)
		}
	}
	return Info, "harmless, since this k0s matches members by ID"
}

func (r *roll) driftFindings(m *member) []Finding {
	var found []Finding
	if next := nextName(m.host); next != m.Name {
		found = append(found, r.memberFinding(HostnameDrift, m, fmt.Sprintf("the next start would rename it to %q", next)))
	}
	if drift := addressDrift(m); drift != "" {
		found = append(found, r.memberFinding(PeerAddressDrift, m, drift))
	}
	return found
}

func isIP(address string) bool {
	_, err := netip.ParseAddr(address)
	return err == nil
}

func addressDrift(m *member) string {
	h, address := m.host, m.PeerAddress()
	next := cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress)
	switch {
	case m.at(h.K0s.FloatingAddresses...):
		return fmt.Sprintf("its peer address %s is a floating one, which moves between controllers", address)
	case next != "" && !m.at(next):
		return fmt.Sprintf("etcd knows it at %s, but the next start would use %s", address, next)
	case isIP(address) && len(h.Addresses) > 0 && !m.at(h.Addresses...):
		return fmt.Sprintf("etcd knows it at %s, which is not an address of %s", address, h.ID)
	}
	return ""
}
