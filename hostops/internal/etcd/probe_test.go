package etcd

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

// A gateway answers as etcd's does, and records each connection and request.
type gateway struct {
	version, leader string
	hangsAt         string
	// wantsUserFor names the requests that it refuses to a client without a password.
	wantsUserFor string

	mu   sync.Mutex
	seen []string
}

func (g *gateway) note(event string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seen = append(g.seen, event)
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	name := path.Base(r.URL.Path)
	g.note(name)
	const header = `{"header":{"cluster_id":"7","member_id":"1"},`
	switch {
	case name == g.hangsAt:
		<-r.Context().Done()
	case g.leader == "" && r.Header.Get("Grpc-Metadata-Hasleader") == "true":
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.Contains(g.wantsUserFor, name):
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"code":3,"message":"etcdserver: user name is empty"}`)
	case name == "status":
		_, _ = io.WriteString(w, header+g.leader+`"version":"`+g.version+`"}`)
	default:
		_, _ = io.WriteString(w, header+`"members":[{"ID":"1","name":"a","peerURLs":["https://a:2380"]}]}`)
	}
}

func TestARealCurlAsksAHealthyMemberOnceAndWaitsForAHungOneOnce(t *testing.T) {
	curl, err := exec.LookPath("curl")
	if err != nil {
		t.Skip("this needs curl")
	}
	const leader = `"leader":"1",`
	for name, c := range map[string]struct {
		etcd         *gateway
		oldCurl      bool
		want         string
		linearizable bool
	}{
		"healthy":     {&gateway{version: "3.6.7", leader: leader}, false, "curl status list range", true},
		"no leader":   {&gateway{version: "3.6.7"}, false, "curl status curl status curl list", false},
		"hung":        {&gateway{hangsAt: "status"}, false, "curl status", false},
		"slow origin": {&gateway{version: "3.6.7", leader: leader, hangsAt: "range"}, false, "curl status list range", true},
		"no quorum":   {&gateway{version: "3.6.7", leader: leader, hangsAt: "list"}, false, "curl status list curl list", false},
		"curl 7.29":   {&gateway{version: "3.6.7", leader: leader}, true, "curl status curl list range", true},
		"etcd 3.4":    {&gateway{version: "3.4.23", leader: leader}, false, "curl status list range curl range curl list range", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(c.etcd)
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					c.etcd.note("curl")
				}
			}
			server.Start()
			dir := t.TempDir()
			if c.oldCurl {
				old := "#!/bin/sh\ncase $* in *--fail-early*) exit 2 ;; esac\nexec " + curl + ` "$@"`
				if err := os.WriteFile(filepath.Join(dir, "curl"), []byte(old), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			e := Read(scripttest.Run(t, script.Job{
				Inputs: ProbeInputs().With(clientInputs(op.EtcdClient{Endpoint: server.URL})).
					With(script.Inputs{"grpc_endpoint": "", "limit": "2", "dir": dir}),
				Unprivileged: ProbeScript + "PATH=$dir:$PATH; by_lines; probe_etcd",
			}))
			server.Close()
			if !slices.Equal(c.etcd.seen, strings.Fields(c.want)) || e.Linearizable != c.linearizable {
				t.Errorf("the requests were %q, and the result is %+v", c.etcd.seen, e)
			}
		})
	}
}

func TestAnEtcdThatWantsAPasswordIsHealthyOrUnknownAndNeverWithoutQuorum(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("this needs curl")
	}
	for _, c := range []struct {
		version, refused string
		want             cluster.Access
	}{{"3.4.23", "range", cluster.AccessCurl}, {"3.5.21", "range", cluster.AccessCurl}, {"3.5.28", "range list", cluster.AccessNone}} {
		server := httptest.NewServer(&gateway{version: c.version, leader: `"leader":"1",`, wantsUserFor: c.refused})
		e := Read(scripttest.Run(t, script.Job{
			Inputs:       ProbeInputs().With(clientInputs(op.EtcdClient{Endpoint: server.URL})).With(script.Inputs{"grpc_endpoint": "", "limit": "2"}),
			Unprivileged: ProbeScript + "by_lines; probe_etcd",
		}))
		server.Close()
		if isKnown := c.want == cluster.AccessCurl; e.Access != c.want || e.Linearizable != isKnown || (e.Status.MemberID != 0) != isKnown {
			t.Errorf("etcd %s reads as %+v", c.version, e)
		}
	}
}
