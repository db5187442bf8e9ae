package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const EtcdAlarm plan.Code = "etcd-alarm"

func init() {
	part.AddChecks(engine.Check{
		Code:     EtcdAlarm,
		Severity: plan.Critical,
		Rank:     40,
		Summary:  "etcd has raised an alarm",
		Meaning: "NOSPACE: the database has reached its quota and takes no writes. CORRUPT: a member's data differs from " +
			"its peers', and muster does not count that member as healthy.",
		Cure: "For NOSPACE, compact, defragment each member, and disarm the alarm. For CORRUPT, replace the member, " +
			"and then disarm the alarm with etcdctl.",
		Play: plan.Defrag,
		Find: findAlarms,
	})
}

func findAlarms(r *engine.Report) {
	for _, alarm := range r.Alarms {
		var f *engine.Found
		m := r.Member(alarm.Member)
		if m != nil {
			f = r.AboutMember(m, "etcd has raised %s", alarm.Kind)
		} else {
			f = r.AboutCluster("etcd has raised %s", alarm.Kind)
		}
		if alarm.Kind != cluster.AlarmNoSpace {
			f.ByHand("Remove the member and join its host again. Then disarm the alarm with etcdctl.")
			if r.Only() != nil {
				adviseRestore(r, f, "Check the disk.")
			}
			continue
		}
		f.Remedy = "Compact, defragment each member, and disarm the alarm."
		if db := databaseOf(m); db.known() {
			f.Message += ", and the cluster takes no writes; " + db.String()
			explainSize(r.State, f, db)
		}
	}
}
