package engine

import (
	"strings"

	"muster/cluster"
	"muster/internal/plan"
)

// Resume says where in a plan the cluster's membership is: the index of the first
// step that was planned for it, or len(steps) if it is the one that the plan leaves.
//
// A resume keeps no state, and begins at step 1 every time. The index only says
// which membership the earlier steps must expect. Take this plan for a1, a2, a3
// and a learner a4:
//
//	1 start a3      planned for {a1 a2 a3 a4}
//	2 await a3      planned for {a1 a2 a3 a4}
//	3 snapshot      planned for {a1 a2 a3 a4}
//	4 remove a4     planned for {a1 a2 a3 a4}, and leaves {a1 a2 a3}
//
// With {a1 a2 a3 a4} the index is 0. With {a1 a2 a3} it is 4, whether a killed run
// removed a4 or a person did. Steps 3 and 4 then find a4 gone, and step 1 looks
// whether a3 runs, which the membership does not tell. With {a1 a2 a4} the plan
// has no place, and is refused.
//
// A plan that founds a new cluster is at index 0 until that cluster answers. One that replaces kine's database always is.
func (s *State) Resume(steps []plan.Step) (int, *plan.Refusal) {
	for i, step := range steps {
		rebuilds := s.Distribution.RuleFor(step).Rebuilds
		if founded := steps[len(steps)-1].After.ClusterID; rebuilds && (founded == "" || s.Identity.ClusterID != founded) {
			return i, nil
		}
		if !rebuilds && step.When == "" && len(s.drift(step.Before)) == 0 {
			return i, nil
		}
	}
	switch {
	case len(steps) == 0 || s.hasReached(steps[len(steps)-1].After):
		return len(steps), nil
	case s.Contested:
		return 0, s.refuseContested().Refusal
	}
	return 0, s.refuseDrift(s.drift(steps[0].Before)).Refusal
}

// Rebase returns steps[i]. If the membership is already one that the plan has
// further on, the step expects that one in place of its own.
func (s *State) Rebase(steps []plan.Step, i int) plan.Step {
	step := steps[i]
	place, refusal := s.Resume(steps)
	if refusal != nil || place <= i {
		return step
	}
	step.Before = steps[len(steps)-1].After
	if place < len(steps) {
		step.Before = steps[place].Before
	}
	step.After = step.Before
	return step
}

func (s *State) hasReached(planned cluster.Identity) bool {
	return s.Confirmed && len(s.drift(planned)) == 0
}

// drift compares the cluster with a planned identity. Where either has no member
// list, because no etcd runs, the CA has to do. The only steps whose guards pass
// without a list are those that start a stopped etcd.
func (s *State) drift(planned cluster.Identity) []string {
	// Which CA of a bundle comes first differs from host to host during a rotation.
	if s.TrustsCA(planned.CA) {
		planned.CA = s.Identity.CA
	}
	if len(planned.Members)+planned.NewMembers == 0 || len(s.Members) == 0 {
		return cluster.Identity{CA: planned.CA}.Drift(cluster.Identity{CA: s.Identity.CA})
	}
	return planned.Drift(s.Identity)
}

func (s *State) refuseDrift(drift []string) plan.Decision {
	if len(s.OwnHosts()) == 0 {
		return Refuse(plan.RefusedUnseen, "no controller with this cluster's data could be read").Remedy(SeeAudit).MayClear()
	}
	return Refuse(plan.RefusedDrift, "the cluster is not as planned: %s", strings.Join(drift, "; ")).Remedy(Replan).MayClear()
}
