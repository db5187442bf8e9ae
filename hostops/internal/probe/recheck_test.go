//go:build linux

package probe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

// A steadyHost is this machine, with a process, a few files and a server that stand for a controller's.
type steadyHost struct {
	*testing.T
	baseline
	host    cluster.Host
	dir     string
	process *os.Process
	replies map[string]string
}

const (
	statusPath  = "/v3/maintenance/status"
	membersPath = "/v3/cluster/member/list"
)

func newSteadyHost(t *testing.T) *steadyHost {
	t.Helper()
	h := &steadyHost{T: t, dir: t.TempDir(), replies: map[string]string{
		statusPath:  `{"header":{"cluster_id":"7","member_id":"1","revision":"99"},"version":"3.6.7","leader":"1","dbSize":"2048"}`,
		membersPath: `{"members":[{"ID":"1","name":"a"}]}`, "/readyz": "ok",
		nodeLeases: `{"kind":"Lease"}`, "/api/v1/namespaces/default/configmaps": `{"kind":"ConfigMap"}`,
		"/api/v1/nodes/a": `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`,
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, h.replies[r.URL.Path]) }))
	t.Cleanup(server.Close)
	sleep := exec.CommandContext(t.Context(), "sleep", "600")
	h.must(sleep.Start())
	h.process = sleep.Process
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.process.Pid))
	h.must(err)
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("this needs curl")
	}
	for _, file := range []string{"member/snap/db", "pki/ca.crt", "k0s.yaml"} {
		h.write(file)
	}
	start, _ := ReadProcess(script.Answers{"stat": {Stdout: stat}}, "stat")
	h.baseline = baseline{
		Recheck: Recheck{Folders: []string{h.dir + "/pki"}, API: APIClient{server.URL, os.DevNull, os.DevNull, os.DevNull}},
		// A file's time is known to a second, and the clock may have been set by another.
		since: time.Now().Truncate(time.Second).Add(2 * time.Second), processes: []cluster.StartID{start}, files: []string{h.dir + "/k0s.yaml"},
	}
	h.host.Hostname, _ = os.Hostname()
	h.host.Etcd = cluster.Etcd{
		DataDir: h.dir, Endpoint: server.URL, Members: []cluster.Member{{ID: 1, Name: "a"}},
		Status: cluster.Status{ClusterID: "7", MemberID: 1, Leader: 1, Version: "3.6.7", Revision: 5},
	}
	h.host.Vitals = cluster.Vitals{
		Offset: &cluster.ClockOffset{}, FileSystems: []cluster.FileSystem{{Mount: "/"}}, Node: &cluster.NodeStatus{Name: "a", Ready: true},
	}
	return h
}

func (h *steadyHost) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *steadyHost) write(file string) {
	h.must(os.MkdirAll(filepath.Dir(filepath.Join(h.dir, file)), 0o700))
	h.must(os.WriteFile(filepath.Join(h.dir, file), []byte("text"), 0o600))
}

// later waits until a change of a file would count as one after the probe.
func (h *steadyHost) later() {
	time.Sleep(time.Until(h.since.Add(50*time.Millisecond - largestClockStep)))
}

// recheck takes the seconds for which a write speaks for the member.
func (h *steadyHost) recheck(itsTurn bool, writeSeconds int) (unchanged, asked bool) {
	requests := h.requests(&h.host)
	job := h.job(&h.host, itsTurn, requests, 30)
	job.Unprivileged, job.Inputs["write_seconds"] = scripttest.WithoutSudo, strconv.Itoa(writeSeconds)
	began := time.Now()
	found := scripttest.Run(h.T, job)
	return h.holds(&h.host, requests, found, Trip{began, time.Now()}), found.Has("replies")
}

func TestARecheckAsksOnlyInItsTurnOrIfTheMemberHasNotWritten(t *testing.T) {
	h := newSteadyHost(t)
	for _, c := range []struct {
		itsTurn      bool
		writeSeconds int
		asks         bool
	}{{false, 600, false}, {true, 600, true}, {false, 0, true}} {
		if unchanged, asked := h.recheck(c.itsTurn, c.writeSeconds); !unchanged || asked != c.asks {
			t.Errorf("%+v: unchanged %v, asked %v", c, unchanged, asked)
		}
	}
	if v, status := h.host.Vitals, h.host.Etcd.Status; v.Time.IsZero() || v.FileSystems[0].Size == 0 || status.DBSize != 2048 || status.Revision != 5 {
		t.Errorf("the clock and the sizes should be the present ones, and the revision the earlier one: %+v, %+v", v, status)
	}
}

func TestARecheckSeesEachChange(t *testing.T) {
	replace := func(path, old, with string) func(*steadyHost) {
		return func(h *steadyHost) { h.replies[path] = strings.Replace(h.replies[path], old, with, 1) }
	}
	for name, change := range map[string]func(*steadyHost){
		"process ended": func(h *steadyHost) { h.must(h.process.Kill()); _, _ = h.process.Wait() },
		"process frozen": func(h *steadyHost) {
			h.must(h.process.Signal(syscall.SIGSTOP))
			_, _ = syscall.Wait4(h.process.Pid, nil, syscall.WUNTRACED, nil)
		},
		"PID reused":       func(h *steadyHost) { h.processes[0] += "0" },
		"file edited":      func(h *steadyHost) { h.later(); h.write("k0s.yaml") },
		"file deleted":     func(h *steadyHost) { h.later(); h.must(os.Remove(h.dir + "/k0s.yaml")) },
		"key edited":       func(h *steadyHost) { h.later(); h.write("pki/ca.crt") },
		"key deleted":      func(h *steadyHost) { h.later(); h.must(os.Remove(h.dir + "/pki/ca.crt")) },
		"database deleted": func(h *steadyHost) { h.must(os.Remove(h.dir + "/member/snap/db")) },
		"renamed":          func(h *steadyHost) { h.host.Hostname += "-old" },
		"clock set back": func(h *steadyHost) {
			h.host.Vitals.Offset = &cluster.ClockOffset{AtLeast: time.Hour, AtMost: time.Hour}
		},
		"unmounted":       func(h *steadyHost) { h.host.Vitals.FileSystems[0].Mount = h.dir },
		"etcd gone":       func(h *steadyHost) { h.host.Etcd.Endpoint = "http://127.0.0.1:0" },
		"no quorum":       func(h *steadyHost) { h.replies[membersPath] = `{"code":14,"message":"etcdserver: request timed out"}` },
		"new leader":      replace(statusPath, `"leader":"1"`, `"leader":"2"`),
		"alarm":           replace(statusPath, `"leader"`, `"errors":["memberID:1 alarm:NOSPACE"],"leader"`),
		"new learner":     replace(membersPath, `]`, `,{"ID":"2","isLearner":true}]`),
		"API not ready":   replace("/readyz", "ok", "[-]etcd failed"),
		"writes rejected": replace(nodeLeases, `"Lease"`, `"Status","message":"failed calling webhook"`),
		"writes fail":     replace(nodeLeases, `"Lease"`, `"Status","message":"something new"`),
		"Node not ready":  replace("/api/v1/nodes/a", "True", "False"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newSteadyHost(t)
			change(h)
			if unchanged, _ := h.recheck(true, 600); unchanged {
				t.Error("it was not seen")
			}
		})
	}
}
