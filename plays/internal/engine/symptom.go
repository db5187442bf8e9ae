package engine

import "slices"

// deferToCauses keeps a symptom from advising what cannot work, such as a start of a
// controller whose disk is full.
//
// A symptom of the whole cluster keeps its cure while some host's symptom has no
// known cause: of three voters, one is damaged and one only stopped, and starting
// the second restores quorum.
func deferToCauses(found []*Found) {
	causeOf := func(symptom *Found) *Found {
		i := slices.IndexFunc(found, func(f *Found) bool { return f.Explains && (symptom.Host == "" || f.Host == symptom.Host) })
		if i < 0 {
			return nil
		}
		return found[i]
	}
	unexplained := slices.ContainsFunc(found, func(f *Found) bool { return f.Check.Symptom && f.Host != "" && causeOf(f) == nil })
	for _, f := range found {
		if cause := causeOf(f); f.Check.Symptom && cause != nil && (f.Host != "" || !unexplained) {
			f.ByHand("This follows from %s. Cure that first.", cause.Code)
			f.After = cause.Code
		}
	}
}

// deferToFirst withdraws every other play once a finding ComesFirst. After a lost majority, the audit would otherwise advise
// a removal that needs a start first, and a start that needs a removal first.
func deferToFirst(found []*Found) {
	i := slices.IndexFunc(found, func(f *Found) bool { return f.ComesFirst })
	if i < 0 {
		return
	}
	for _, f := range found {
		switch first := found[i]; {
		case f == first:
		case f.Check.Symptom || f.Check.Play != "":
			f.ByHand("See %s, which comes first.", first.Code)
			f.After = first.Code
		case f.ComesFirst && f.Host == first.Host:
			f.After = first.Code
		}
	}
}
