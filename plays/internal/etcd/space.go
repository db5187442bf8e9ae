package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// A database is a member's file, as its status describes it.
type database cluster.Status

func databaseOf(m *view.Member) database {
	if m == nil || m.Host == nil {
		return database{}
	}
	return database(m.Host.Etcd.Status)
}

func (d database) known() bool { return d.DBSizeInUse > 0 }

// free is what a defragmentation would give back.
func (d database) free() int64 { return d.DBSize - d.DBSizeInUse }

// fills reports whether a size is at least that percentage of the quota.
func (d database) fills(size, percent int64) bool {
	return d.DBQuota > 0 && size >= d.DBQuota/100*percent
}

const (
	// nearQuota is the percentage of the quota from which db-near-quota is reported.
	nearQuota = 80
	// alarmReturns is the percentage of the quota from which a disarmed alarm would soon be raised again.
	alarmReturns = 90
)

func (d database) worthDefragmenting() bool { return d.free() >= max(1<<20, d.DBSize/10) }

func (d database) String() string {
	text := fmt.Sprintf("its database has %s, of which %s are in use", view.Bytes(d.DBSize), view.Bytes(d.DBSizeInUse))
	if d.DBQuota > 0 {
		text += ", and the quota is " + view.Bytes(d.DBQuota)
	}
	return text
}

// FullestMember names the host with the largest database, if that is near its quota or under NOSPACE.
func FullestMember(obs *cluster.Observation) (host cluster.HostID, alarmed bool) {
	var largest int64
	for i := range obs.Hosts {
		db := database(obs.Hosts[i].Etcd.Status)
		noSpace := slices.ContainsFunc(db.Alarms, func(a cluster.Alarm) bool { return a.Kind == cluster.AlarmNoSpace })
		alarmed = alarmed || noSpace
		if (noSpace || db.fills(db.DBSize, nearQuota)) && db.DBSize > largest {
			host, largest = obs.Hosts[i].ID, db.DBSize
		}
	}
	return host, alarmed
}

// explainSize names the kinds that fill the database, and withdraws defrag where live objects do.
//
// Without an alarm, the size in use shows that, since the API server compacts every five minutes. Under NOSPACE nothing
// compacts, so the size in use may be all history, and the search of the file must tell. That is an estimate.
// It therefore changes only the advice, and `run defrag` still goes ahead.
func explainSize(s *engine.State, f *engine.Found, db database) {
	live := db.DBSizeInUse
	var contents cluster.Contents
	if searched := s.First(func(m *view.Member) bool { return m.Host != nil && m.Host.Etcd.Contents != nil }); searched != nil {
		contents = *searched.Host.Etcd.Contents
		f.Message += "; " + describeKinds(contents.Largest, db)
	}
	if s.HasAlarm(cluster.AlarmNoSpace) {
		live = min(live, contents.Live)
	}
	if !db.fills(live, nearQuota) {
		return
	}
	objects := "objects"
	if len(contents.Largest) > 0 && contents.Largest[0].Resource != "" {
		objects = contents.Largest[0].Resource
	}
	f.ByHand("Live objects fill it, so a defragmentation alone would free little. Delete %s of %s and stop what makes them, "+
		"or raise etcd's quota-backend-bytes to %d on every controller. Then run `%s`.",
		view.Bytes(db.excess(live)), objects, 2*db.DBQuota, s.Command(plan.Request{Play: plan.Defrag}))
}

// excess is how much of a size must go for the database to be well below the warning.
func (d database) excess(size int64) int64 { return size - d.DBQuota/100*(nearQuota-10) }

// describeKinds lists the largest kind, and each other kind that takes at least a twentieth of the database.
func describeKinds(kinds []cluster.KindSize, db database) string {
	var parts []string
	for i, kind := range kinds {
		switch {
		case i > 0 && kind.Bytes < db.DBSize/20:
		case kind.Resource == "":
			parts = append(parts, "keys outside /registry take about "+view.Bytes(kind.Bytes))
		default:
			parts = append(parts, fmt.Sprintf("%s take about %s (%s)", kind.Resource, view.Bytes(kind.Bytes), view.Count(kind.Objects, "object")))
		}
	}
	return "with their history, " + strings.Join(parts, ", ")
}
