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

	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

// A gateway answers as etcd's does, and records each connection and request.
type gateway struct {
	version, leader string
	hangsAt         string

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
				Survey: ProbeScript + "PATH=$dir:$PATH; by_lines; probe_etcd",
			}))
			server.Close()
			if !slices.Equal(c.etcd.seen, strings.Fields(c.want)) || e.Linearizable != c.linearizable {
				t.Errorf("the requests were %q, and the result is %+v", c.etcd.seen, e)
			}
		})
	}
}
