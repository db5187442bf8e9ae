package plays

import (
	"slices"
	"testing"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/etcd"
	"muster/plays/internal/openshift"
)

// These tests edit an observation directly, since no world of the scenarios gives one like it.

func TestARemovalIsNotConfirmedWhileASurvivorListsOtherMembers(t *testing.T) {
	w := newWorld(5, "v1.34.3")
	removal := actions(PlanCluster(w.observe(), plan.Request{Play: plan.RemoveMember, Member: 0xa5}), plan.ActionRemoveMember)[0]
	w.nodes[4].member = false
	obs := w.observe()
	obs.Hosts[3].Etcd.Members = slices.Clone(obs.Hosts[3].Etcd.Members)
	obs.Hosts[3].Etcd.Members[2] = w.nodes[4].Member
	if got, want := Confirm(removal, obs), "h4 lists other members than its peers do"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMemberIsNotStartedWhileItsCloneRuns(t *testing.T) {
	w := newWorld(3, "v1.34.3")
	w.logsRead = true
	w.nodes[2].stopped = true
	start := actions(PlanCluster(w.observe(), plan.Request{Play: plan.RestoreQuorum}), etcd.ActionStart)[0]
	obs := w.observe()
	clone := obs.Hosts[2]
	clone.ID = "h4"
	clone.Hostname = "clone"
	clone.Address = "192.0.2.9"
	clone.Addresses = []string{clone.Address}
	clone.Etcd.Running = true
	clone.Service.Active = true
	obs.Hosts = append(obs.Hosts, clone)
	if d := Judge(start, obs); d.Ruling != plan.Skip {
		t.Errorf("got %+v", d)
	}
}

func TestAResumeSkipsAStepWhoseHostWasRemovedAndHasFoundedACluster(t *testing.T) {
	w := newWorld(5, "v1.34.3")
	p := PlanCluster(w.observe(), plan.Request{Play: plan.RemoveMember, Member: 0xa5}, plan.Request{Play: plan.RemoveMember, Member: 0xa1})
	w.nodes[4].member = false
	w.nodes[0].member = false
	w.nodes[0].alone = true
	w.nodes[0].host.Etcd.CA = "ca2"
	w.objects = w.objects[1:4]
	obs := w.observe()
	i := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.Action == etcd.ActionDeleteObject })
	if d := Judge(Rebase(p.Steps, i, obs), obs); d.Ruling != plan.Skip {
		t.Errorf("got %+v", d)
	}
}

// Without the operator's settings, a patch would erase every override.
func TestTheOperatorIsNotPatchedUnlessItsSettingsWereRead(t *testing.T) {
	w := newWorld(3, "v1.34.3")
	w.become(cluster.OpenShift, "4.18")
	w.nodes[2].stopped = true
	p := PlanCluster(w.observe(), plan.Request{Play: plan.ReplaceMember, Member: 0xa3})
	w.nodes[2].member = false
	obs := w.observe()
	obs.Objects.OpenShift = nil
	for _, action := range []plan.Action{openshift.ActionLiftGuard, openshift.ActionRedeploy, openshift.ActionRestoreGuard} {
		if d := Judge(actions(p, action)[0], obs); d.Ruling != plan.Refuse {
			t.Errorf("%s: got %+v", action, d)
		}
	}
}
