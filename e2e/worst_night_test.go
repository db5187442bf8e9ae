package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/testbed"
)

// A kubectl runs that program against one API server.
type kubectl func(args string) string

// beginWriter creates ConfigMaps through the first of the API servers that answers, with the files writer-* of the site.
// What it returns fails the test if an acknowledged write is gone, and gives the longest pause in milliseconds.
func (s site) beginWriter(addresses []string) func(read kubectl) int {
	// The names go on from those of an earlier part of the test.
	s.Write("writer", `n=$(date +%s)000
until [ -e enough ]; do
	for address in `+strings.Join(addresses, " ")+`; do
		n=$((n+1))
		curl -fsS -o /dev/null --noproxy '*' --connect-timeout 0.5 -m 2 --cacert writer-ca.crt --cert writer-admin.crt --key writer-admin.key \
			-H 'Content-Type: application/json' -d "{\"metadata\":{\"name\":\"w$n\"}}" \
			"https://$address:6443/api/v1/namespaces/default/configmaps" && echo "$(date +%s%3N) w$n" >>acknowledged && break
	done
	sleep 0.3
done
`)
	s.Sh("rm -f enough acknowledged; setsid -f sh writer </dev/null >/dev/null 2>&1; sleep 1")
	s.t.Cleanup(func() { s.Sh("touch enough") })
	return func(read kubectl) (longest int) {
		s.t.Helper()
		lines := strings.Split(s.Sh("sleep 1; touch enough; cat acknowledged"), "\n")
		stored := strings.Fields(read("get configmaps -o name"))
		var last int
		for _, line := range append(lines, fmt.Sprint(time.Now().UnixMilli())) {
			stamp, name, isWrite := strings.Cut(line, " ")
			if isWrite && !slices.Contains(stored, "configmap/"+name) {
				s.t.Fatalf("%s was acknowledged, and is lost", name)
			}
			at, _ := strconv.Atoi(stamp)
			if last != 0 {
				longest = max(longest, at-last)
			}
			last = at
		}
		s.t.Logf("%d writes, at most %d ms apart", len(lines), longest)
		return longest
	}
}

// beginWatch returns what fails the test unless a watch from this moment is told to list again.
func (s site) beginWatch(now kubectl) (check func(later kubectl)) {
	const configMaps = "/api/v1/namespaces/default/configmaps"
	version := now("get --raw '" + configMaps + `?limit=1' | grep -o '"resourceVersion":"[0-9]*' | head -n 1 | cut -d'"' -f4`)
	return func(later kubectl) {
		s.t.Helper()
		events := later("get --raw '" + configMaps + "?watch=1&timeoutSeconds=5&resourceVersion=" + version + "'")
		if !strings.Contains(events, `"code":410`) {
			s.t.Errorf("a watch from %s goes on with: %.300s", version, events)
		}
	}
}

// advice waits for a finding, and returns it.
func (s site) advice(code plan.Code) (found plan.Finding) {
	s.t.Helper()
	s.Until(func() string {
		findings := s.audit().Findings
		if i := slices.IndexFunc(findings, func(f plan.Finding) bool { return f.Code == code }); i >= 0 {
			found = findings[i]
			return ""
		}
		return s.Muster("audit").String()
	})
	return found
}

// planWhenLeaderless waits out the seconds in which a survivor still believes in its leader.
func (s site) planWhenLeaderless(args ...string) (run testbed.Run) {
	s.t.Helper()
	s.Until(func() string {
		if run = s.Muster(slices.Concat([]string{"plan", "recover", "--allow-data-loss", "--out", "plan.json"}, args)...); run.Exit != 0 {
			return run.String()
		}
		return ""
	})
	return run
}

// killAtEveryStep kills an apply of plan.json as it reaches each step, and calls check after each kill. Then it lets one finish.
func (s site) killAtEveryStep(on *testbed.Host, check func(plan.Step)) {
	s.t.Helper()
	steps := testbed.Decode[agent.Plan](s.Site, testbed.Run{Stdout: s.Sh("cat plan.json")}).Clusters[0].Steps
	for _, step := range steps {
		s.killAtSteps(on, int(step.ID), int(step.ID))
		check(step)
	}
	s.Expect(0, "apply", "plan.json", "--yes")
	s.says(s.Expect(0, "apply", "plan.json", "--yes"), "unchanged")
}

// clusterIDs asks each etcd for a linearizable read, which only a member that could also take a write answers.
// curl is the command for that host up to the path. It fails the test if one of them lacks the key, given in base64.
func (s site) clusterIDs(hosts []*testbed.Machine, curl func(*testbed.Machine) string, key string) (ids []string) {
	s.t.Helper()
	for _, h := range hosts {
		reply, err := h.Try(curl(h) + `/v3/kv/range -fsS -m 1 -d '{"key":"` + key + `","keys_only":true}'`)
		if err != nil {
			continue
		}
		if !strings.Contains(reply, `"count":"1"`) {
			s.t.Fatalf("%s serves a cluster without the data: %s", h.Name, reply)
		}
		_, id, _ := strings.Cut(reply, `"cluster_id":"`)
		id, _, _ = strings.Cut(id, `"`)
		ids = append(ids, id)
	}
	if len(slices.Compact(slices.Clone(ids))) > 1 {
		s.t.Fatalf("two clusters take writes: %q", ids)
	}
	return ids
}
