// Package rebuild is recover and restore. Both make a new cluster on one host, and have the others join it.
package rebuild

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A Rebuilder is one distribution's way to do recover and restore. Every field but Removal and AfterJoins is required.
type Rebuilder struct {
	Unit etcd.Unit
	// Removal takes the snapshot of the cluster that a restore replaces.
	Removal etcd.Removal
	// Reset says how a person empties a host, and Grow how one adds members.
	Reset, Grow string

	// ChooseFirst picks the first host of a restore, and refuses a file that it could not run. Describe tells the reviewer of that file.
	ChooseFirst func(p *engine.Planner, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision)
	Describe    func(p *engine.Planner, file *cluster.Snapshot, first *cluster.Host)
	// Founder gives the name and the peer URL with which the first host will start.
	// In recover, file is nil and inEtcd is the address of the host's old member.
	Founder func(s *engine.State, h *cluster.Host, file *cluster.Snapshot, inEtcd string) (name, peerURL string)
	// Keys are those that every host of the new cluster must have.
	Keys func(first *cluster.Host, file *cluster.Snapshot) cluster.Keys
	// Files says what a host is given of a backup, and so what is checked there before anything stops.
	Files func(*engine.State, *cluster.Host, op.Source) op.RestoreFiles
	// OldPaths lists the paths with which a host could start the old cluster, or create another. They are set aside.
	OldPaths func(*cluster.Host, *plan.Rebuild) []string
	// Program is the etcd that applies a survivor's log.
	Program func(*cluster.Host) string

	// CanStart guards each step up to the start of the first host.
	CanStart engine.Guard
	// Starting says what is missing of a start whose member is healthy, and Failed why it is of no use to wait.
	Starting func(*engine.State, *view.Member) string
	Failed   func(*engine.State, plan.Step) string
	// ProjectStart adds what else the first host's start does. That start takes StartTakes.
	ProjectStart func(*engine.State, *view.Member)
	StartTakes   time.Duration
	// Fault says what is wrong with a healthy member of the new cluster. ReadSecret is nil for a host without an API server.
	Fault      func(*engine.State, *view.Member) string
	ReadSecret func(*cluster.Host) op.Argv

	// BeforeStop and AfterStop plan the distribution's own steps. Join plans those of one further host.
	BeforeStop, AfterStop func(Plan)
	Join                  func(Plan, cluster.HostID)
	AfterJoins            func(Plan)
}

// AddTo adds both plays, with their actions.
func (b *Rebuilder) AddTo(part *engine.Part) {
	part.AddPlay(plan.Recover, b.planRecover)
	part.AddPlay(plan.Restore, func(p *engine.Planner) { b.PlanRestore(p, NoDowngrade) })
	b.AddRule(part, ActionCheckRoom, checkRoomRule())
	b.AddRule(part, etcd.ActionSnapshot, b.Removal.SnapshotRule(b.judgeSavePresent))
	b.AddRule(part, ActionFence, b.fenceRule())
	b.AddRule(part, actionBuildMember, b.buildMemberRule())
	b.AddRule(part, ActionPlaceMember, b.placeMemberRule())
	b.AddRule(part, etcd.ActionSetAside, b.setAsideRule())
	part.AddRule(ActionStartCluster, b.startClusterRule(), plan.RebuildStep)
	part.AddRule(ActionVerify, b.verifyRule())
}

// AddRule adds an action that comes before the new cluster runs.
func (b *Rebuilder) AddRule(part *engine.Part, action plan.Action, rule engine.Rule) {
	part.AddRule(action, b.guarded(rule), plan.RebuildStep)
}
