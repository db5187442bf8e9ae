package join

import (
	"fmt"
	"strings"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// RefineCure makes a finding's cure the mildest one that changes something.
func RefineCure(s *engine.State, f *engine.Found) {
	// With a pending leave, k0s is about to do what someone has asked for.
	if f.Code != objects.LeavePending {
		etcd.PreferRejoin(s, f)
	}
	if f.Code == objects.CorruptedRemoval {
		f.MilderRemedy = "Never restart it: that cancels the leave and hides the fault. " + f.MilderRemedy
	}
	if s.Obs.MKE4 {
		leaveToMKE(s, f)
	} else if h := s.Only(); h != nil && h.K0s.Workloads && f.Request.Play == plan.Rejoin && f.Request.Hostname == "" {
		// If the host has been renamed too, its old name keeps its Node and its pods' data.
		if node := nodeInUse(h, etcd.MemberInFiles(s, h)).Name; node != controller.NodeNameOf(h) && view.ValidName(node) {
			f.Request.Hostname = node
		}
	}
}

// leaveToMKE replaces a join by the mkectl commands if muster's part of it is done: the host has no member, and its k0s is stopped.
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
