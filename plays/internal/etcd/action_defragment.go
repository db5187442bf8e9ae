package etcd

import (
	"fmt"
	"time"

	"github.com/Masterminds/semver/v3"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionDefragment has one member rewrite its database. The member answers no request meanwhile.
const actionDefragment plan.Action = "defragment"

var defragmentRule = engine.Rule{
	Judge: judgeDefragment,
	Op:    func(s *engine.State, step plan.Step) op.Op { return op.Defragment{Etcd: op.EtcdOn(s.Host(step.Host))} },
	Pending: func(s *engine.State, step plan.Step) string {
		if m := s.Member(step.MemberID); !m.IsHealthy() || m.Host.Vitals.Defragmenting {
			return fmt.Sprintf("%s is not healthy again", step.MemberID)
		}
		return ""
	},
	// A busy cluster frees pages all the time, so no size proves that the command has worked.
	Unobservable: func(plan.Step) bool { return true },
	Project: func(s *engine.State, step plan.Step) {
		status := &s.Host(step.Host).Etcd.Status
		status.DBSize = status.DBSizeInUse
	},
	Effect: engine.Says("the member has rewritten its database, and is healthy"),
	Within: op.Startup,
	Impact: engine.Impact{Takes: 10 * time.Second, Guessed: true, Stops: true},
}

func judgeDefragment(s *engine.State, step plan.Step) plan.Decision {
	if d := mayActForCluster(s, step); !d.Goes() {
		return d.Refusing("defragment %s", step.MemberID)
	}
	m := s.MemberAt(step.Host)
	if m.ID != step.MemberID {
		return engine.Malformed("refusing to defragment %s on %s, where %s is", step.MemberID, step.Host, m)
	}
	if d := freesEnough(s, m); !d.Goes() {
		return d.Refusing("defragment %s", m)
	}
	if db := databaseAfterCompaction(s, m); !db.worthDefragmenting() && !db.fills(db.DBSize, nearQuota) || db.free() < 64<<10 {
		return engine.Skip("%s has only %s to give back", m, view.Bytes(db.free()))
	}
	if d := engine.FirstRefusal(keepsUp(s, m), hasRoom(m), avoidsDefragBugs(s, m), MayTakeDown(s, m, step.Outage)); !d.Goes() {
		return d.Refusing("defragment %s", m)
	}
	if upgrade := UpgradeUnderWay(s); upgrade.Sign != "" && !s.HasAlarm(cluster.AlarmNoSpace) {
		return engine.Refuse(plan.RefusedBusy, "refusing to defragment %s: an upgrade is under way, since %s", m, upgrade.Sign).
			Remedy("%s", upgrade.WayOut)
	}
	return engine.Go()
}

// databaseAfterCompaction returns the member's database, with the size in use that a compaction has left.
// A member counts its free pages only when it commits.
// Under NOSPACE, only the member that was asked to compact commits, so the lowest size of any member is the right one.
func databaseAfterCompaction(s *engine.State, m *view.Member) database {
	db := databaseOf(m)
	if s.HasAlarm(cluster.AlarmNoSpace) {
		for _, other := range s.Members {
			db.DBSizeInUse = min(db.DBSizeInUse, databaseOf(other).DBSizeInUse)
		}
	}
	return db
}

// freesEnough refuses a defragmentation that would not end the alarm or the warning. The refusal may clear, since each
// member compacts by itself and some take longer.
func freesEnough(s *engine.State, m *view.Member) plan.Decision {
	db := databaseAfterCompaction(s, m)
	limit := int64(nearQuota)
	if s.HasAlarm(cluster.AlarmNoSpace) {
		limit = alarmReturns
	}
	if !db.fills(db.DBSizeInUse, limit) {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedNoCure, "it would not free enough, since %s", db).
		Remedy("raise etcd's quota-backend-bytes to %d on every controller, or delete %s of objects",
			2*db.DBQuota, view.Bytes(db.excess(db.DBSizeInUse))).MayClear()
}

// maxLag is half of the 5,000 entries that a leader keeps for a follower.
// A follower that falls more than 5,000 entries behind while it defragments is sent a snapshot.
const maxLag = 2500

func keepsUp(s *engine.State, m *view.Member) plan.Decision {
	own := databaseOf(m).AppliedIndex
	if ahead := s.First(func(other *view.Member) bool { return databaseOf(other).AppliedIndex > own+maxLag }); ahead != nil {
		return engine.Refuse(plan.RefusedQuorum, "it is %d entries behind %s", databaseOf(ahead).AppliedIndex-own, ahead).
			Remedy("let it catch up; `muster audit --deep` shows a slow disk").MayClear()
	}
	return engine.Go()
}

// hasRoom checks the first of the host's file systems, since the probe lists the database's first.
func hasRoom(m *view.Member) plan.Decision {
	systems := m.Host.Vitals.FileSystems
	if len(systems) == 0 {
		return engine.Refuse(plan.RefusedUnseen, "the free space on its host is unknown").Remedy("make `df` work there")
	}
	inUse := databaseOf(m).DBSizeInUse
	if needed := inUse + inUse/5 + walSegment; systems[0].Free < needed {
		return engine.Refuse(plan.RefusedNoRoom, "a second copy of its database needs %s, and %s on %s has %s free",
			view.Bytes(needed), systems[0].Mount, view.NameOf(m.Host), view.Bytes(systems[0].Free)).Remedy("free space there first")
	}
	return engine.Go()
}

// defragBugs are from etcd's changelog, the worst first.
var defragBugs = []struct{ affected, effect string }{
	{">=3.5.0 <3.5.6", "may skew its revisions if it crashes while it defragments, or be corrupted if a snapshot arrives meanwhile"},
	{"<3.4.38 || >=3.5.0 <3.5.23 || >=3.6.0 <3.6.5", "may be corrupted if a snapshot arrives while it defragments"},
}

func defragBugOf(version string) string {
	v, err := semver.NewVersion(version)
	for _, bug := range defragBugs {
		if affected, _ := semver.NewConstraint(bug.affected); err == nil && affected.Check(v) {
			return bug.effect
		}
	}
	return ""
}

// briefCopy is the largest database that is copied in a few seconds.
const briefCopy = 256 << 20

// avoidsDefragBugs lets an affected member defragment only if it cannot fall far enough behind to be sent a snapshot.
// That holds under NOSPACE, when nothing is written, and for a small database.
func avoidsDefragBugs(s *engine.State, m *view.Member) plan.Decision {
	db := databaseOf(m)
	if bug := defragBugOf(db.Version); bug != "" && db.DBSizeInUse > briefCopy && !s.HasAlarm(cluster.AlarmNoSpace) && len(s.Members) > 1 {
		return engine.Refuse(plan.RefusedEtcdBug, "etcd %s %s, and with %s to copy that may happen",
			db.Version, bug, view.Bytes(db.DBSizeInUse)).
			Remedy("upgrade to etcd 3.4.38, 3.5.23 or 3.6.5 first, or stop the member and use `etcdutl defrag`")
	}
	return engine.Go()
}
