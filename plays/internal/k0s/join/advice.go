package join

import (
	"fmt"
	"strings"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// RefineCure makes a finding's cure the mildest one that changes something.
func RefineCure(s *engine.State, f *engine.Found) {
	preferRejoin(s, f)
	if s.Obs.MKE4 {
		leaveToMKE(s, f)
	}
}

// preferRejoin takes a host that the inventory lists, and that answers, for one that is to stay.
// A pending leave is the exception, since k0s is about to do what someone has asked for.
func preferRejoin(s *engine.State, f *engine.Found) {
	removes := f.Request.Play == plan.RemoveMember || f.Request.Play == plan.RemoveLearner
	if m := s.Member(f.Request.Member); !removes || m == nil || !view.WasRead(m.Host) || f.Code == objects.LeavePending {
		return
	}
	f.Milder = plan.Request{Play: plan.Rejoin, Member: f.Request.Member}
	f.MilderRemedy = "Have its host rejoin, which replaces the member by a sound one. If the host is to go for good, run"
	if f.Code == objects.CorruptedRemoval {
		f.MilderRemedy = "Never restart it: that cancels the leave and hides the fault. " + f.MilderRemedy
	}
}

// leaveToMKE withdraws a join where muster's part of it is done: the host has no member, and its k0s is stopped.
func leaveToMKE(s *engine.State, f *engine.Found) {
	joins := f.Request.Play == plan.Rejoin || f.Request.Play == plan.AddMember
	h := s.Host(f.Request.Host)
	if !joins || !view.WasRead(h) || !s.NoMemberOn(h) || h.Service.Active || h.Service.Enabled {
		return
	}
	var rename string
	if name := strings.ToLower(h.Hostname); name != h.Hostname {
		rename = fmt.Sprintf("run `hostnamectl set-hostname %s` there, ", name)
	}
	f.ByHand("MKE must add %s again. Write a HOSTS.yaml that lists it alone, run `%s`, %sand then run `%s`.",
		view.NameOf(h), leave.MkectlNode("remove"), rename, leave.MkectlNode("add"))
}
