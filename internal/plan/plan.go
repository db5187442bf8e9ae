package plan

import (
	"time"

	"muster/cluster"
)

// ClusterPlan is what is to be done to one cluster, and what is not.
type ClusterPlan struct {
	Name     cluster.Name     `json:"name"`
	Identity cluster.Identity `json:"identity"`
	Steps    []Step           `json:"steps"`
	Refusals []Refusal        `json:"refusals"`
	// Distribution and Hosts are for the plan's readers. Hosts are those that the steps run on or are about.
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	Hosts        []PlannedHost        `json:"hosts,omitempty"`
	// Memberless is set if k0s keeps no etcd members there, as on kine.
	Memberless bool `json:"memberless,omitempty"`
	// Notes are side effects and omissions that a reviewer should know of.
	Notes []string `json:"notes,omitempty"`
	// LeftToDo is what a person must do afterwards.
	LeftToDo []string `json:"leftToDo,omitempty"`
	// Gaps says what could not be seen, and so may hide more to repair.
	Gaps []string `json:"gaps,omitempty"`
	// GapsIgnored is the reason of the ignore rule for host-unreachable, if that accounts for every gap.
	GapsIgnored string `json:"gapsIgnored,omitempty"`
	// Unreachable is set if no controller could be read, so that nothing could be planned.
	Unreachable bool `json:"unreachable,omitempty"`
	// Later is what an apply is to plan there, once the site answers.
	Later *Later `json:"later,omitempty"`
	// Unread are the hosts that could not be read. It is set only if there are steps.
	Unread []cluster.HostID `json:"unread,omitempty"`
}

// HasWork reports whether an apply has anything to do in the cluster.
func (p ClusterPlan) HasWork() bool { return len(p.Steps) > 0 || p.Later != nil }

// Incomplete reports whether something was not seen that no ignore rule accepts.
func (p ClusterPlan) Incomplete() bool { return len(p.Gaps) > 0 && p.GapsIgnored == "" }

// PlannedHost is a host as it was when the plan was made.
type PlannedHost struct {
	ID       cluster.HostID `json:"id"`
	Hostname string         `json:"hostname,omitempty"`
	// Workloads is set on a controller that is also a worker.
	Workloads bool `json:"workloads,omitempty"`
}

// Review is what a change board asks of one cluster's plan. Its texts name steps and no
// hosts, so they are equal for clusters with the same steps.
type Review struct {
	// API and Workloads say whether those are interrupted.
	API, Workloads string
	// DataLost says which writes recover or restore gives up. It is empty for every other play.
	DataLost string
	// Takes is the usual time for all steps. Guessed is the part of it that rests on no measurement.
	Takes, Guessed time.Duration
	// Irreversible is the first step that cannot be undone, or 0.
	Irreversible StepID
	// WayBack says how to undo the steps before that one, the last first. WayBackAfter says what is left from that step on.
	WayBack, WayBackAfter []string
}

// Later is a restart or a reboot of a site with one controller, which was unreachable when the plan was made.
// Its steps follow from the request alone, so a reviewer can approve them unseen. Every guard runs once the site answers.
type Later struct {
	Play         Play           `json:"play"`
	Host         cluster.HostID `json:"host"`
	DrainSeconds int            `json:"drainSeconds,omitempty"`
}

// Request returns the request to plan once the site answers.
// It allows the outage and the reboot, since a Later is recorded only if the operator has allowed them.
func (l Later) Request() Request {
	return Request{
		Play: l.Play, AllowOutage: true, AllowReboot: l.Play == Reboot, Late: true,
		DrainTimeout: time.Duration(l.DrainSeconds) * time.Second,
	}
}
