package etcd

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// EtcdAlarm is a finding's code.
const EtcdAlarm spec.Code = "etcd-alarm"

func init() {
	addCheck(engine.Check{
		Code:     EtcdAlarm,
		Severity: spec.Critical,
		Rank:     40,
		Summary:  "etcd has raised an alarm",
		Meaning: "NOSPACE: the database has reached its quota and takes no writes. CORRUPT: a member's data differs from " +
			"its peers', and muster does not count that member as healthy.",
		Cure: "For NOSPACE, compact and defragment; for CORRUPT, replace the member. Then disarm the alarm with " +
			"etcdctl.",
		Find: findAlarms,
	})
}

func findAlarms(r *engine.Report) {
	for _, alarm := range r.Alarms {
		if m := r.Member(alarm.Member); m != nil {
			r.AboutMember(m, "etcd has raised %s", alarm.Kind)
		} else {
			r.AboutCluster("etcd has raised %s", alarm.Kind)
		}
	}
}
