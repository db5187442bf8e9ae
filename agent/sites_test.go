package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// TestGeneratedSites spoils a site with one controller, on etcd or on kine, and then does as each audit says until none objects.
// One apply in three is killed at some change, and applied again.
func TestGeneratedSites(t *testing.T) {
	t.Parallel()
	judgeWorlds(t, []plan.Play{
		plan.Repair, plan.RestoreQuorum, plan.Restart, plan.RenewCerts, plan.Defrag, plan.Restore, plan.Rejoin,
	}, trySite)
}

// A siteTrial is a generated site and its operator.
type siteTrial struct {
	generator
	m      *fakeMachine
	backup *cluster.Snapshot
	// lost is set once only the backup has the data.
	lost     bool
	outcomes map[string]int
}

func trySite(ctx context.Context, seed int, outcomes map[string]int) []*world {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	w := newSite("192.0.2", 1, seed%2 == 0)
	s := &siteTrial{generator: generator{w, random, w.machines}, m: w.machines[0], backup: w.backUpSite(), outcomes: outcomes}
	s.m.workloads = s.IntN(2) == 0
	s.m.configured = pick(s.generator, "", s.m.address)
	s.tell("one controller; kine: %t; worker: %t; peerAddress: %q", s.m.kine != nil, s.m.workloads, s.m.configured)
	for range 1 + s.IntN(3) {
		pick(s.generator, s.faults()...)()
		s.settle()
	}
	s.followAdvice(ctx)
	return []*world{w}
}

func (s *siteTrial) restart() {
	s.stop(s.m)
	if !s.wouldFound() || s.m.badConfig {
		s.start(s.m)
	}
}

// wouldFound is where a start is the operator's own mistake, which no advice can undo.
func (s *siteTrial) wouldFound() bool {
	if kine := s.m.kine; kine != nil {
		return kine.file == nil || kine.setToEtcd
	}
	return s.m.data == nil
}

func (s *siteTrial) faults() []func() {
	all := []func(){
		s.toOne("stopped", s.stop),
		s.toOne("restarted", func(*fakeMachine) { s.restart() }),
		s.toOne("disabled at boot", func(m *fakeMachine) { m.enabled = false }),
		s.toOne("a typing mistake in k0s.yaml", func(m *fakeMachine) { m.badConfig = true }),
		s.toOne("its certificates end soon", func(*fakeMachine) { s.endCertsIn(48 * time.Hour) }),
		s.toOne("its certificates have ended", func(*fakeMachine) { s.endCertsIn(-time.Hour) }),
		s.toOne("its data is deleted", func(m *fakeMachine) {
			s.stop(m)
			if s.lost, m.data = true, nil; m.kine != nil {
				m.kine.file = nil
			}
		}),
	}
	if s.m.kine != nil {
		return append(all, s.faultsOfKine()...)
	}
	return append(all, s.faultsOfEtcd()...)
}

func (s *siteTrial) faultsOfKine() []func() {
	toFile := func(what string, event func(*kineFile)) func() {
		return s.toOne(what, func(m *fakeMachine) {
			if m.kine.file != nil {
				event(m.kine.file)
			}
		})
	}
	return []func(){
		toFile("its database is damaged", func(f *kineFile) {
			f.damaged, s.lost = true, true
			s.restart()
		}),
		toFile("its database is bloated", func(f *kineFile) { f.size = 3 << 30 }),
		toFile("its WAL is large", func(f *kineFile) { f.wal = 1 << 30 }),
		toFile("its compactions fail", func(f *kineFile) { f.failsToCompact = true }),
		s.toOne("spec.storage is set to etcd", func(m *fakeMachine) { m.kine.setToEtcd = true }),
	}
}

func (s *siteTrial) faultsOfEtcd() []func() {
	return []func(){
		s.toOne("its database is damaged", func(m *fakeMachine) {
			if m.data != nil {
				m.data.damaged, s.lost = true, true
				s.restart()
			}
		}),
		s.toOne("DHCP gives it another address", func(m *fakeMachine) {
			m.address = "192.0.2.77"
			s.restart()
		}),
		s.toOne("renamed", func(m *fakeMachine) { m.name = "other" }),
		s.toOne("restarted under a mixed-case name", func(m *fakeMachine) {
			m.name = "Node-1"
			s.restart()
		}),
		s.toOne("its database is full", func(m *fakeMachine) {
			if m.data != nil {
				s.fillDatabase()
			}
		}),
	}
}

var (
	// lastCommand ends a remedy that a person must agree to.
	lastCommand = regexp.MustCompile("run `(muster run [^`]+)`\\.$")
	talkOfPeers = regexp.MustCompile(`(?i)the others|other (members|controllers|voters)|\bpeers\b|further controllers|three|add-member`)
)

func (s *siteTrial) followAdvice(ctx context.Context) {
	var followed []string
	for len(s.harms) == 0 {
		// What has just started is given time, before it is blamed.
		time.Sleep(time.Minute)
		seen, _ := s.agent().Observe(ctx, s.fleet(), ObserveOptions{})
		record := BackupRecord{Cluster: "edge-1", File: "backup", Time: time.Now(), CA: s.backup.CA, Origin: s.backup.Origin}
		stored := StoredBackup{File: record.File, Time: record.Time, State: BackupProven, Record: &record}
		d := NewAudit(seen, AuditOptions{Backups: &Catalog{backups: map[cluster.Name][]StoredBackup{"edge-1": {stored}}}}).Clusters[0]
		for _, f := range d.Findings {
			if talkOfPeers.MatchString(f.Message + f.Remedy) {
				s.harm("speaks of other members in %s: %s", f.Code, f.Remedy)
			}
		}
		next, found := d.Next()
		if !found {
			s.judgeEnd()
			return
		}
		s.tell("next, for %s: %s %s", next.Code, next.Remedy, next.Command)
		advice := fmt.Sprint(next.Code, next.Command, next.Remedy)
		if slices.Contains(followed, advice) {
			s.harm("leads in a circle, back to %s", next.Code)
		}
		followed = append(followed, advice)
		s.follow(ctx, next)
	}
}

func (s *siteTrial) follow(ctx context.Context, f plan.Finding) {
	byHand := map[plan.Code]func(){
		"config-invalid":   func() { s.m.badConfig = false },
		"service-disabled": func() { s.m.enabled = true },
		"storage-changed":  func() { s.m.kine.setToEtcd = false },
	}[f.Code]
	if byHand != nil {
		s.edit(func() {
			// systemd keeps starting a k0s that exits.
			if byHand(); s.m.crashed {
				s.start(s.m)
			}
		})
		return
	}
	if quoted := lastCommand.FindStringSubmatch(f.Remedy); f.Command == "" && quoted != nil {
		f.Command = quoted[1]
	}
	if f.Command == "" {
		s.harm("gives no command for %s", f.Code)
		return
	}
	if strings.Contains(f.Remedy, "First replace "+s.m.configured+" in its k0s.yaml") {
		s.m.configured = s.m.address
	}
	request := s.requestIn(f.Command)
	if request.Play == plan.Restore && !s.lost {
		s.harm("offers a restore, though the data is sound")
	}
	p, err := s.agent().Plan(ctx, s.fleet(), []plan.Request{request}, PlanOptions{})
	if err != nil || p.Refused() || p.Steps() == 0 {
		s.harm("offers %s for %s, which it then does not do", request.Play, f.Code)
		s.tell("%v %s", err, asJSON(p))
		return
	}
	s.consentTo(request)
	// A cluster with an alarm is out already.
	s.mayLoseQuorum = s.mayLoseQuorum || len(s.real.alarms) > 0
	s.applyWithMishap(ctx, request.Play, p)
}

func (s *siteTrial) requestIn(command string) plan.Request {
	words := strings.Fields(command)
	request := plan.Request{Play: plan.Play(words[2])}
	for _, flag := range plan.Flags() {
		i := slices.Index(words, "--"+flag.Name)
		if i < 0 {
			continue
		}
		value := "true"
		if flag.Value != "" {
			value = words[i+1]
		}
		if err := flag.Set(&request, value); err != nil {
			s.harm("offers a flag that it rejects: %v", err)
		}
	}
	if request.Play == plan.Restore {
		if request.SnapshotArg != "backup" {
			s.harm("does not name the good backup")
		}
		request.SnapshotArg, request.Snapshot = "", s.backup
	}
	return request
}

func (s *siteTrial) applyWithMishap(ctx context.Context, play plan.Play, p *Plan) {
	// Damage that kine has never met shows only at the next start.
	hidden := s.m.kine != nil && s.m.whyAloneFails() != s.m.exitsWith && play != plan.Restore
	if s.IntN(3) == 0 {
		user := fmt.Sprint("killed-", len(s.story))
		first, kill := context.WithCancel(ctx)
		defer kill()
		s.killAt(1+s.IntN(6), s.IntN(2) == 0, user, kill)
		_, _ = agentIn(user, s.world).Apply(first, p, s.fleet(), ApplyOptions{})
		time.Sleep(time.Minute)
	}
	result, err := s.agent().Apply(ctx, p, s.fleet(), ApplyOptions{})
	if err != nil || !succeeded(result.Clusters[0]) && !hidden {
		s.harm("does not carry out its own plan for %s", play)
		s.tell("%v %s", err, asJSON(result))
	}
	s.outcomes[fmt.Sprint(play, " applied")]++
}

// judgeEnd is for an audit that exits 0.
func (s *siteTrial) judgeEnd() {
	m := s.m
	if !m.served || !m.enabled || m.badConfig || m.expired() || m.whyAloneFails() != "" || s.wouldFound() {
		s.harm("exits 0, though the site does not serve, or would not come back from a reboot")
	} else if m.kine != nil && m.kine.file.origin != "first" || m.kine == nil && (m.data.empty || m.data.etcdCluster != s.real) {
		s.harm("leaves the site with another cluster's data")
	}
}
