package cli

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"muster/agent"
	"muster/internal/store/storetest"
)

// One host is mute and one refuses, since those are the paths that leak.
func TestWatchServesMetricsRefusesAPortInUseAndLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	mute, errMute := net.Listen("tcp", "127.0.0.1:0")
	fleet := filepath.Join(t.TempDir(), "fleet.yaml")
	if errMute != nil || os.WriteFile(fleet,
		[]byte("apiVersion: muster/v1\nkind: Fleet\n"+
			"clusters: [{name: edge, hosts: ['127.0.0.1:1', '"+mute.Addr().String()+"']}]\n"), 0o600) != nil {
		t.Fatal(errMute)
	}
	defer mute.Close()
	args := []string{"watch", "-i", fleet, "--ssh-config", os.DevNull, "--interval", "10ms",
		"--timeout", "1s", "--listen"}
	var said bytes.Buffer
	if exit := Run(t.Context(), append(args, mute.Addr().String()), Streams{Out: io.Discard, Err: &said}); exit != ExitUsage ||
		!strings.Contains(said.String(), "choose another address") {
		t.Errorf("exit %d: %s", exit, &said)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan Exit, 1)
	// The port is read from the log, since one that was chosen beforehand could be taken by another test.
	log := filepath.Join(t.TempDir(), "log")
	logFile, err := os.Create(log)
	if err != nil {
		t.Fatal(err)
	}
	defer logFile.Close()
	go func() { ended <- Run(ctx, append(args, "127.0.0.1:0"), Streams{Out: io.Discard, Err: logFile}) }()
	serving := regexp.MustCompile(`address=(\S+)\n`)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for path, want := range map[string]string{"/healthz": "ok", "/metrics": `muster_host_up{cluster="edge",host="127.0.0.1:1"} 0`} {
		for attempt, body := 0, []byte{}; !bytes.Contains(body, []byte(want)); attempt++ {
			if time.Sleep(100 * time.Millisecond); attempt == 300 {
				t.Fatalf("%s lacks %s:\n%s", path, want, body)
			}
			address := serving.FindStringSubmatch(read(t, log))
			if address == nil {
				continue
			}
			if reply, err := client.Get("http://" + address[1] + path); err == nil {
				body, _ = io.ReadAll(reply.Body)
				reply.Body.Close()
			}
		}
	}
	if stop(); <-ended != ExitOK {
		t.Error("it did not stop cleanly")
	}
}

func TestWatchBeginsThoughItsStoreIsDown(t *testing.T) {
	storetest.Start(t).Close()
	w := watchFlags{WatchOptions: agent.WatchOptions{Backups: "s3://backups"}}
	if err := w.checkBackups(t.Context()); err != nil {
		t.Error(err)
	}
}
