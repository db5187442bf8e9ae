package plays

import (
	"muster/cluster"
	"muster/plays/internal/k0s"
	"muster/plays/internal/spec"
)

// Play names a kind of repair. Its method TakesMember reports whether it can be given one member.
type Play = spec.Play

// The plays.
const (
	RepairCR            Play = spec.RepairCR
	RemoveMember        Play = spec.RemoveMember
	RemoveLearner       Play = spec.RemoveLearner
	RestoreQuorum       Play = spec.RestoreQuorum
	Repair              Play = spec.Repair
	Rejoin              Play = spec.Rejoin
	ReplaceMember       Play = spec.ReplaceMember
	RepairMachineConfig Play = spec.RepairMachineConfig
	RenewCerts          Play = spec.RenewCerts
	Defrag              Play = spec.Defrag
	Restart             Play = spec.Restart
	Reboot              Play = spec.Reboot
	AddMember           Play = spec.AddMember
	Recover             Play = spec.Recover
	Restore             Play = spec.Restore
)

// Plays lists every play.
func Plays() []Play { return spec.Plays() }

// Request asks for one play on one cluster.
// Its fields are described at [spec.Request]: `go doc ./plays/internal/spec Request`.
type Request = spec.Request

// ClusterPlan is what is to be done to one cluster, and what is not.
// Its fields are described at [spec.ClusterPlan]: `go doc ./plays/internal/spec ClusterPlan`.
type ClusterPlan = spec.ClusterPlan

// PlannedHost is an entry of a plan's Hosts: its ID, its Hostname, and whether it has Workloads.
type PlannedHost = spec.PlannedHost

// Review is what a change board asks of one cluster's plan.
// Its fields are described at [spec.Review]: `go doc ./plays/internal/spec Review`.
type Review = spec.Review

// ReviewOf works the review out from the plan alone.
func ReviewOf(plan ClusterPlan) Review { return distributions.Review(plan) }

// Step is one typed change to one host.
// Its fields are described at [spec.Step]: `go doc ./plays/internal/spec Step`.
type Step = spec.Step

// StepID numbers the steps of one cluster's plan, from 1.
type StepID = spec.StepID

// Return is what the steps of a join know of the host that is to join.
// Its fields are described at [spec.Return]: `go doc ./plays/internal/spec Return`.
type Return = spec.Return

// Turn is what every step of restart and reboot knows of the controller whose turn it is.
// Its fields are described at [spec.Turn]: `go doc ./plays/internal/spec Turn`.
type Turn = spec.Turn

// Recovery is what a request for recover or restore says beside its play.
// Its fields are described at [spec.Recovery]: `go doc ./plays/internal/spec Recovery`.
type Recovery = spec.Recovery

// Rebuild is what the steps of recover and restore know, up to the start of the new cluster.
// Its fields are described at [spec.Rebuild]: `go doc ./plays/internal/spec Rebuild`.
type Rebuild = spec.Rebuild

// OldHost is an entry of a Rebuild's Hosts: its ID, and the CA and the ClusterID of its data.
type OldHost = spec.OldHost

// Replacement is what replace-member does outside etcd.
// Its fields are described at [spec.Replacement]: `go doc ./plays/internal/spec Replacement`.
type Replacement = spec.Replacement

// Refusal is an error that says what muster will not do: its Code, a Message with the
// numbers, and the Remedy.
type Refusal = spec.Refusal

// When says whether a step is taken after an earlier one has failed. Without
// it, a step is taken only if all before it went well.
type When = spec.When

// The values of When.
const (
	// Always: in its turn, and also after a failure or an interrupt.
	Always When = spec.Always
	// OnFailure: only if the step just before its block has failed.
	OnFailure When = spec.OnFailure
)

// DefaultTokenFile is where k0sctl, too, has a controller look for its token.
const DefaultTokenFile = k0s.DefaultTokenFile

// PlanCluster plans the requests one after another, each on the state that the
// one before would leave. The observation is not changed.
func PlanCluster(obs *cluster.Observation, requests ...Request) ClusterPlan {
	return distributions.StateOf(obs).PlanFor(requests...)
}

// CheckHostname says why a name cannot be a controller's, if it cannot.
func CheckHostname(name string) error { return k0s.CheckHostname(name) }
