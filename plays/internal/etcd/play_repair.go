package etcd

import (
	"cmp"
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// NoteWhatRepairLeaves ends the play repair on every distribution, with a note for each finding that it does not cure.
// byName adds to the findings whose member is removed only if the operator names it.
// left picks the other findings that get a note, and may be nil.
func NoteWhatRepairLeaves(p *engine.Planner, left func(*engine.Found) bool, byName ...plan.Code) {
	byName = append(byName, MemberGhost, MemberUnstarted)
	for _, f := range p.Findings() {
		switch {
		case slices.Contains(byName, f.Code):
			p.Note("%s has %s, which is removed only by name: %s", f.Subject, f.Code, commandOrRemedy(p.State, f))
		case left != nil && left(f):
			p.Note("%s has %s, which repair does not touch. %s", f.Subject, f.Code, commandOrRemedy(p.State, f))
		}
	}
}

// commandOrRemedy must not be given a finding that repair cures, or it would plan repair again.
func commandOrRemedy(s *engine.State, f *engine.Found) string {
	finding := s.Advise(f)[0]
	return cmp.Or(finding.Command, finding.Remedy)
}
