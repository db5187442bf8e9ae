package plan

import (
	"slices"

	"muster/internal/op"
)

// Play names a kind of repair or maintenance.
type Play string

// A Spec is all that is known of a play outside the distributions, which have its steps.
// The flags, the help, the checks of a request, the inventory's schema and the manual's list all come from it.
type Spec struct {
	Play Play
	// Summary is the play's line in a list, of at most 56 columns. Help is its own page, wrapped at 80.
	Summary, Help string
	// Examples are the flags of each example in its help.
	Examples []string
	// Takes are its flags, in the order in which they are shown. Exactly one of NeedsOne must be given.
	Takes, NeedsOne []*Flag
	// Lookup says what --member may name.
	Lookup Lookup
	// Reads is what must be read for its plan, beside what an audit reads.
	Reads op.Needs

	// Rebuilds marks a play that replaces the etcd cluster by a new one. It works on one cluster, and in a plan of its own.
	Rebuilds bool
	// CanWait marks a play that is left for [Later] at a site with one controller that is unreachable.
	CanWait bool
	// Deletes marks a play that deletes data.
	Deletes bool
	// ChangesVersion marks a play that puts another k0s on the hosts.
	ChangesVersion bool
	// OnlyStarts marks a play that only starts stopped voters. It needs no member list, and may be what shows which of
	// several clusters is the real one.
	OnlyStarts bool
	// NeedsPeer keeps the play from being advised in a cluster of one.
	NeedsPeer bool
	// RemovesUnnamed marks a play that removes stuck learners if no member is named. They are then watched for longer.
	RemovesUnnamed bool
}

// A Lookup is a way to find what --member names.
type Lookup int

// The lookups.
const (
	// InMemberList finds a member.
	InMemberList Lookup = iota
	// InMemberListOrHosts also finds a host that has no member.
	InMemberListOrHosts
	// InHostsWithoutList is the same, and does not fail if no etcd gives a member list.
	InHostsWithoutList
	// ByPlay leaves the lookup to the play, which reads the members from the hosts' files.
	ByPlay
)

// MayBeListed reports whether the play is taken from an inventory. One that loses data or changes the version is not.
func (s Spec) MayBeListed() bool { return !s.Rebuilds && !s.Deletes && !s.ChangesVersion }

// Specs lists every play's row.
func Specs() []Spec { return slices.Clone(specs) }

// Plays lists every play.
func Plays() (all []Play) {
	for _, spec := range specs {
		all = append(all, spec.Play)
	}
	return all
}

// Flags lists the flags of all plays, each once.
func Flags() (all []*Flag) {
	for _, spec := range specs {
		for _, flag := range spec.Takes {
			if !slices.Contains(all, flag) {
				all = append(all, flag)
			}
		}
	}
	return all
}

// Spec returns the play's row, which is empty if there is no such play.
func (p Play) Spec() Spec {
	if i := slices.IndexFunc(specs, func(spec Spec) bool { return spec.Play == p }); i >= 0 {
		return specs[i]
	}
	return Spec{}
}

// Exists reports whether there is such a play.
func (p Play) Exists() bool { return p.Spec().Play != "" }

// Takes reports whether the flag is one of the play's.
func (p Play) Takes(flag *Flag) bool { return slices.Contains(p.Spec().Takes, flag) }
