package k0s

import (
	"encoding/json"
	"slices"
	"time"
)

const autopilotPlans = "/apis/autopilot.k0sproject.io/v1beta2/plans"

type autopilotTargets struct {
	Controllers []autopilotTarget `json:"controllers"`
	Workers     []autopilotTarget `json:"workers"`
}

type autopilotTarget struct {
	Updated time.Time `json:"lastUpdatedTimestamp"`
}

type autopilotPlan struct {
	Metadata struct {
		Created time.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Status struct {
		State    string `json:"state"`
		Commands []struct {
			K0s    autopilotTargets `json:"k0supdate"`
			Airgap autopilotTargets `json:"airgapupdate"`
		} `json:"commands"`
	} `json:"status"`
}

// autopilotState is empty unless a Plan is under way. Every other state is final.
func autopilotState(reply []byte) (state string, moved time.Time) {
	var plans struct {
		Items []autopilotPlan `json:"items"`
	}
	// A cluster without autopilot gives no list.
	_ = json.Unmarshal(reply, &plans)
	for _, plan := range plans.Items {
		if plan.isUnderWay() {
			return plan.Status.State, plan.lastMove()
		}
	}
	return "", time.Time{}
}

func (p autopilotPlan) isUnderWay() bool {
	return p.Status.State == "Schedulable" || p.Status.State == "SchedulableWait"
}

func (p autopilotPlan) lastMove() time.Time {
	moves := []time.Time{p.Metadata.Created}
	for _, c := range p.Status.Commands {
		for _, target := range slices.Concat(c.K0s.Controllers, c.K0s.Workers, c.Airgap.Workers) {
			moves = append(moves, target.Updated)
		}
	}
	return slices.MaxFunc(moves, time.Time.Compare)
}
