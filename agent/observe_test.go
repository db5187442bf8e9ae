package agent

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/plays"
)

func TestAuditFindsTheThreeVerdictsOnAnyKindOfHost(t *testing.T) {
	b, c := newCluster(t, lab.HostSpec{Hostname: "Node-1", NoCurl: true},
		lab.HostSpec{Hostname: "node-2", OpenRC: true, Doas: true},
		lab.HostSpec{Hostname: "node-3", DataDir: "/srv/k0s-data"})
	c.Hosts[2].Behave(lab.Chatty)
	b.must(c.Hosts[0].AskToLeave(), c.Hosts[1].NeverWritten(), c.Hosts[2].Stale())
	d := b.finds("corrupted-removal", plan.HostnameMixedCase, "cr-status-never-written", "cr-status-stale")
	for i, want := range []plan.Code{"corrupted-removal", "cr-status-never-written", "cr-status-stale"} {
		m := d.Members[i]
		if m.ID.String() != c.Hosts[i].MemberID() || m.Verdict != plays.Verdict(want) || m.Health != cluster.Healthy {
			t.Errorf("member %d is %+v, want %s for %s", i, m, want, c.Hosts[i].MemberID())
		}
	}
	if !d.Complete || *d.Tolerates != 1 {
		t.Errorf("got %s", asJSON(d))
	}
}

func TestAuditTellsDownFromCutOffFromGhostFromOutOfSight(t *testing.T) {
	t.Parallel()
	for name, noCurl := range map[string]bool{"curl": false, "forward": true} {
		t.Run(name, func(t *testing.T) {
			hosts := lab.Named("a", "b", "c")
			hosts[0].NoCurl, hosts[1].NoCurl = noCurl, noCurl
			b, c := newCluster(t, hosts...)
			h := c.Hosts[2]
			h.Partition(true)
			b.finds(plan.MemberDown, "no-fault-tolerance")
			h.Partition(false)
			h.Stop()
			b.finds(plan.MemberDown, "no-fault-tolerance")
			h.Start()
			h.Unplug()
			if d := b.finds(plan.HostUnreachable); d.Tolerates != nil || d.Members[2].Verdict != plays.VerdictUnknown {
				t.Errorf("a member out of sight is not unknown: %s", asJSON(d))
			}
			h.Stop()
			b.finds(plan.HostUnreachable, "member-ghost", "no-fault-tolerance")
		})
	}
}

func TestAuditSeesAWipedFirstControllerAsAnotherCluster(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	c.Hosts[0].Wipe()
	c.Hosts[0].Start()
	b.must(c.AwaitReady(c.Hosts[0]))
	if d := b.finds(plan.SplitCluster, "member-ghost", "no-fault-tolerance"); *d.HealthyVoters != 2 {
		t.Errorf("the impostor counts: %s", asJSON(d))
	}
}

func TestObjectsAreReadFromTheNextControllerAndAFailedListingIsNotEmpty(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].BreakAPI(), c.Hosts[1].BreakAPI(), c.Hosts[0].Stale())
	const unready = "api-not-ready"
	b.finds(unready, unready, "cr-status-stale")
	b.must(c.Hosts[2].BreakAPI())
	if d := b.finds(unready, unready, unready, "api-unavailable"); d.Complete || d.Findings[0].Severity != plan.Critical {
		t.Errorf("got %s", asJSON(d))
	}
}

func TestWithNeitherCurlNorForwardingTheAuditIsIncompleteAndNothingIsRemoved(t *testing.T) {
	hosts := lab.Named("Node-1", "b", "c")
	for i := range hosts {
		hosts[i].NoCurl, hosts[i].NoForwards = true, true
	}
	b, c := newCluster(t, hosts...)
	if d := b.finds(plan.HostnameMixedCase); d.Complete || d.Voters != nil || !strings.Contains(d.Gaps[0], "install curl") {
		t.Errorf("got %s", asJSON(d))
	}
	if p, err := NewPlan(b.observe(), []plan.Request{{Play: plan.RemoveMember, MemberArg: c.Hosts[0].MemberID()}}, 0); err == nil {
		t.Errorf("planned %s", asJSON(p))
	}
}

func TestOneBadHostNeverHidesTheOthers(t *testing.T) {
	hosts := lab.Named("Mgr-1", "mute", "garbled", "dead", "no-root")
	for i := range 4 {
		hosts[i].Bare = true
	}
	// A host without k0s needs no root.
	hosts[0].NoSudo, hosts[4].NoSudo = true, true
	b, c := newCluster(t, hosts...)
	c.Hosts[1].Behave(lab.Mute)
	c.Hosts[2].Behave(lab.Garbling)
	c.Hosts[3].Unplug()
	a := New(Options{Connect: hostops.Options{SSHConfig: b.SSHConfig(), Timeout: 3 * time.Second}})
	defer a.Close()
	b.until(func() string {
		observations, err := a.Observe(t.Context(), b.fleetAs("ops"), ObserveOptions{})
		b.must(err)
		var got []string
		for _, h := range observations.Clusters[0].Hosts {
			got = append(got, h.Hostname)
			if h.Failure != nil {
				got[len(got)-1] += "!" + string(h.Failure.Cause)
			}
		}
		if strings.Contains(asJSON(observations), `\u001b`) {
			t.Error("an escape code from a host was kept")
		}
		return cmp.Diff([]string{"Mgr-1", "!timeout", "!garbled", "!refused", "no-root!sudo"}, got)
	})
}

// files lists what the hosts hold, but for what etcd writes by itself.
func files(t *testing.T, c *lab.Cluster) map[string]time.Time {
	t.Helper()
	found := map[string]time.Time{}
	for _, h := range c.Hosts {
		if err := filepath.WalkDir(h.Path("/"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "member" {
				return fs.SkipDir
			}
			info, statErr := os.Stat(path)
			if statErr == nil && !info.IsDir() {
				found[path] = info.ModTime()
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	return found
}

func TestAuditPlanAndBackupChangeNothingOnAnyHost(t *testing.T) {
	b, c := newCluster(t)
	b.must(c.Hosts[0].AskToLeave())
	before := files(t, c)
	b.finds("corrupted-removal", plan.HostnameMixedCase)
	b.plan(7, plan.Request{Play: plan.Repair, AllowRemoval: true})
	if backups, err := b.agent().Backup(t.Context(), b.fleetAs("ops"), BackupOptions{To: newPlace(t)}); err != nil || !backups.Complete() {
		t.Errorf("the backup gave %s and %v", asJSON(backups), err)
	}
	// The practice hosts list the request for a snapshot as a change. Here it is streamed, and no file is written.
	changes := c.Changes()
	if len(changes) != 1 || !strings.Contains(fmt.Sprint(changes[0]), "/v3/maintenance/snapshot") || !maps.Equal(before, files(t, c)) {
		t.Errorf("changes: %v; files: %s", changes, cmp.Diff(before, files(t, c)))
	}
}

func TestASavedObservationHoldsNoSecretAndGivesTheSameAuditAndPlan(t *testing.T) {
	b, c := newCluster(t, lab.HostSpec{Hostname: "Node-1", NoCurl: true},
		lab.HostSpec{Hostname: "b"}, lab.HostSpec{Hostname: "c"})
	b.must(c.Hosts[0].AskToLeave())
	live := b.observe()
	var file bytes.Buffer
	b.must(live.Save(&file))
	text := file.String()
	saved, err := ReadObservations(&file)
	b.must(err)
	request := []plan.Request{{Play: plan.Repair, AllowRemoval: true}}
	livePlan, errLive := NewPlan(live, request, 0)
	savedPlan, errSaved := NewPlan(saved, request, 0)
	b.must(errLive, errSaved)
	if livePlan.Digest != savedPlan.Digest || asJSON(NewAudit(live, AuditOptions{})) != asJSON(NewAudit(saved, AuditOptions{})) {
		t.Errorf("the saved observation differs: %s", cmp.Diff(asJSON(livePlan), asJSON(savedPlan)))
	}
	for _, secret := range []string{lab.Secret, "PRIVATE KEY", "id_ed25519"} {
		if strings.Contains(text+asJSON(livePlan), secret) {
			t.Errorf("%q was kept", secret)
		}
	}
}

func TestAHostsAddressRemovesNobodyAndTheErrorGivesItsMembersID(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.entries[1].address = "198.51.100.2"
		_, err := NewPlan(w.observe(), []plan.Request{{Play: plan.RemoveMember, MemberArg: "198.51.100.2"}}, 0)
		if err == nil || !strings.HasSuffix(err.Error(), "give its ID: "+w.machines[1].data.member.String()+" in edge-1") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAVoterThatHasItsLeaderBackAMomentLaterIsNoFinding(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.machines[2].cut = true
		if uncured(w.observe(), "") == "" {
			t.Error("a voter that stays cut off is no finding")
		}
		w.after(time.Second, func() { w.machines[2].cut = false })
		if found := NewAudit(w.observe(), AuditOptions{}).Clusters[0].Findings; len(found) > 0 {
			t.Error(asJSON(found))
		}
	})
}
