package engine

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
)

// A RebootBan says whether a finding makes it unsafe to reboot a host. It is given
// the finding alone, since what-if works on saved audits too.
type RebootBan func(plan.Finding, cluster.HostID) bool

// OfItsHost bans the reboot of the host that has the finding.
func OfItsHost(f plan.Finding, host cluster.HostID) bool { return f.Host == host }

// OfAnyHost bans every reboot in the cluster.
func OfAnyHost(plan.Finding, cluster.HostID) bool { return true }

// ForbidsRebootOf reports whether a finding on this distribution bans the host's reboot.
func (d *Distribution) ForbidsRebootOf(host cluster.HostID, f plan.Finding) bool {
	ban := d.ForbidsReboot[f.Code]
	if i := slices.IndexFunc(d.Checks, func(c Check) bool { return c.Code == f.Code }); ban == nil && i >= 0 {
		ban = d.Checks[i].ForbidsReboot
	}
	return ban != nil && ban(f, host)
}

// ForbidsRestartOf is [Distribution.ForbidsRebootOf] for a restart of the controller alone.
func (s *State) ForbidsRestartOf(host cluster.HostID, f *Found) bool {
	return !f.Check.OnlyAtBoot && s.Distribution.ForbidsRebootOf(host, f.Finding)
}
