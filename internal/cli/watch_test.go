package cli

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// One host is mute and one refuses, since those are the paths that leak.
func TestWatchServesMetricsRefusesAPortInUseAndLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	mute, errMute := net.Listen("tcp", "127.0.0.1:0")
	free, errFree := net.Listen("tcp", "127.0.0.1:0")
	fleet := filepath.Join(t.TempDir(), "fleet.yaml")
	if errMute != nil || errFree != nil || os.WriteFile(fleet,
		[]byte("apiVersion: muster/v1\nkind: Fleet\n"+
			"clusters: [{name: edge, hosts: ['127.0.0.1:1', '"+mute.Addr().String()+"']}]\n"), 0o600) != nil {
		t.Fatal(errMute, errFree)
	}
	defer mute.Close()
	args := []string{"watch", "-i", fleet, "--ssh-config", os.DevNull, "--interval", "10ms",
		"--timeout", "1s", "--listen", free.Addr().String()}
	var said bytes.Buffer
	if exit := Run(t.Context(), args, Streams{Out: io.Discard, Err: &said}); exit != ExitUsage ||
		!strings.Contains(said.String(), "choose another address") {
		t.Errorf("exit %d: %s", exit, &said)
	}

	free.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan Exit, 1)
	go func() { ended <- Run(ctx, args, Streams{Out: io.Discard, Err: io.Discard}) }()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for path, want := range map[string]string{"/healthz": "ok", "/metrics": `muster_host_up{cluster="edge",host="127.0.0.1:1"} 0`} {
		for attempt, body := 0, []byte{}; !bytes.Contains(body, []byte(want)); attempt++ {
			if time.Sleep(100 * time.Millisecond); attempt == 300 {
				t.Fatalf("%s lacks %s:\n%s", path, want, body)
			}
			if reply, err := client.Get("http://" + free.Addr().String() + path); err == nil {
				body, _ = io.ReadAll(reply.Body)
				reply.Body.Close()
			}
		}
	}
	if stop(); <-ended != ExitOK {
		t.Error("it did not stop cleanly")
	}
}
