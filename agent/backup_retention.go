package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Retention says which backups of a cluster stay. One stays if any rule keeps it. The zero value keeps all.
type Retention struct {
	// Last keeps that many of the newest.
	Last int
	// Each of these keeps the newest backup of that many days, ISO weeks or months, in UTC.
	// Only a period with a backup counts, so that a month in which none was taken does not cost the older ones.
	Daily, Weekly, Monthly int
}

// A KeptBackup is one that was not deleted, with the reason.
type KeptBackup struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// A retentionRule keeps the newest backup of each period, until it has none left.
type retentionRule struct {
	name   string
	left   int
	period func(time.Time) string
	// last is the period of the last backup that it has kept.
	last string
}

func (r Retention) rules() []retentionRule {
	format := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.UTC().Format(layout) }
	}
	return []retentionRule{
		{name: "--keep", left: r.Last},
		{name: "--keep-daily", left: r.Daily, period: format(time.DateOnly)},
		{name: "--keep-weekly", left: r.Weekly, period: func(t time.Time) string { return fmt.Sprint(t.UTC().ISOWeek()) }},
		{name: "--keep-monthly", left: r.Monthly, period: format("2006-01")},
	}
}

// keeping names the rules that keep a backup of that time, and counts it against each of them. Call it for the newest backup first.
func keeping(rules []retentionRule, taken time.Time) (names []string) {
	for i := range rules {
		r := &rules[i]
		if r.left == 0 || r.period != nil && r.period(taken) == r.last {
			continue
		}
		r.left--
		if r.period != nil {
			r.last = r.period(taken)
		}
		names = append(names, r.name)
	}
	return names
}

// divide says which of a cluster's other backups stay. They must be the newest first.
// newest is a proven backup that is not among them, and so always stays.
//
// With --keep 1 --keep-daily 2:
//
//	Wednesday 14:00   newest          --keep, --keep-daily
//	Wednesday 02:00                   expired, since its day has a newer one
//	Monday    02:00                   --keep-daily, since Tuesday has none
//	Sunday    02:00   of another CA   stays: a wiped controller's empty cluster must not push out the backups that could undo that
//	Saturday  02:00   revision 9e9    stays: nor must the stale side of a recovered cluster, whose revision is lower
//	Friday    02:00                   expired
func (r Retention) divide(newest *BackupRecord, others []StoredBackup) (kept []KeptBackup, expired []StoredBackup) {
	rules := r.rules()
	keeping(rules, newest.Time)
	hasWayBack := newest.UpgradeTo != ""
	for _, b := range others {
		var reasons []string
		switch {
		case r == Retention{}:
			reasons = []string{"no retention is set"}
		case b.Record == nil || b.Record.NoQuorum || b.State != BackupProven && b.State != BackupMissing:
			reasons = []string{b.fault()}
		case !b.Record.isOfSameCluster(newest):
			reasons = []string{"it has another CA or kube-system than the newest"}
		case b.Time.After(newest.Time) || b.Record.Revision > newest.Revision:
			reasons = []string{"it has a later time or a higher revision than the newest"}
		case b.State == BackupMissing:
			// A record without its file takes no backup's place. It stays as evidence for as long as the file would have.
			reasons = keeping(slices.Clone(rules), b.Time)
		default:
			reasons = keeping(rules, b.Time)
			if b.Record.UpgradeTo != "" && !hasWayBack {
				hasWayBack, reasons = true, append(reasons, "rollback needs it")
			}
		}
		if len(reasons) == 0 {
			expired = append(expired, b)
		} else {
			kept = append(kept, KeptBackup{b.File, strings.Join(reasons, ", ")})
		}
	}
	return kept, expired
}
