package etcd

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

func TestOnlyARefusalOrSilenceIsEtcdsOwnFailure(t *testing.T) {
	for exit, want := range map[int]cluster.Access{
		7: cluster.AccessCurl, 28: cluster.AccessCurl,
		35: cluster.AccessNone, 51: cluster.AccessNone, 56: cluster.AccessNone,
		58: cluster.AccessNone, 60: cluster.AccessNone, 77: cluster.AccessNone,
	} {
		status := fmt.Sprintf("status!%d", exit)
		said := fmt.Sprintf("curl: (%d) the reason", exit)
		e := Read(scripttest.Parse(scripttest.Frames(status, ""), scripttest.Frames(status, said+"\nMore details here.")))
		if e.Access != want || e.Problem != said {
			t.Errorf("exit %d gives %+v", exit, e)
		}
	}
}

func TestEveryCAOfABundleIsKept(t *testing.T) {
	block := func(der string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(der)}))
	}
	old := Read(scripttest.Parse(scripttest.Frames("ca", block("old")), ""))
	both := Read(scripttest.Parse(scripttest.Frames("ca", block("new")+block("old")), ""))
	if both.CA == old.CA || len(both.OtherCAs) != 1 || both.OtherCAs[0] != old.CA {
		t.Errorf("got %+v and %+v", old, both)
	}
}

func TestASnapshotIsDecodedByABase64ThatRejectsPaddingInMidStream(t *testing.T) {
	genuine, err := exec.LookPath("base64")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	strict := fmt.Sprintf("#!/bin/sh\ntext=$(tr -d '\\n')\n"+
		"case $text in *=[!=]*) exit 1 ;; esac\nprintf %%s \"$text\" | %s -d\n", genuine)
	if err := os.WriteFile(filepath.Join(dir, "base64"), []byte(strict), 0o700); err != nil {
		t.Fatal(err)
	}
	j := script.Job{
		Inputs:       script.Inputs{"dir": dir},
		Unprivileged: snapshotScript + `PATH=$dir:$PATH; tell got "$(printf 'YQ==\nYmM=\nZA==\n' | decode_chunks)"`,
	}
	if got := scripttest.Run(t, j).Fact("got"); got != "abcd" {
		t.Errorf("got %q", got)
	}
}

func TestEveryRequestCanTravelThroughAForward(t *testing.T) {
	_, remove := op.RemoveMember{ID: 1}.Call()
	_, move := op.MoveLeader{To: 1}.Call()
	requests := []op.EtcdRequest{remove, move, {Path: "/v3/maintenance/defragment"}}
	for request := range probeRequests {
		requests = append(requests, request)
	}
	for _, request := range requests {
		if _, err := methodAt(request.Path); err != nil {
			t.Error(err)
		}
	}
	if _, err := methodAt("/v3/maintenance/snapshot"); err == nil {
		t.Error("a stream was taken for a single call")
	}
}

func TestAnOldEtcdProvesItsQuorumByReadingAKey(t *testing.T) {
	for health, want := range map[string]bool{"health": true, "health!22": false} {
		e := Read(scripttest.Parse(scripttest.Frames(
			"status", `{"header":{"member_id":"1"},"version":"3.4.9","leader":"1"}`,
			health, "{}",
			"members", `{"members":[{"ID":"1"}]}`,
		), ""))
		if e.Linearizable != want {
			t.Errorf("%s gives %+v", health, e)
		}
	}
}

func TestAConnectionIsIdleOnlyIfNothingCameBetweenTwoReadings(t *testing.T) {
	const reading = `etcd_network_peer_received_bytes_total{From="a1"} %d
etcd_network_peer_received_bytes_total{From="a2"} 7
`
	earlier := fmt.Appendf(nil, reading, 1)
	for later, want := range map[string][3]bool{fmt.Sprintf(reading, 12): {false, true, true}, "": {}} {
		peers := []cluster.Peer{{ID: 0xa1, Connected: true}, {ID: 0xa2, Connected: true}, {ID: 0xa3, Connected: true}}
		markIdle(peers, earlier, metrics(later))
		if got := [3]bool{peers[0].Idle, peers[1].Idle, peers[2].Idle}; got != want {
			t.Errorf("%q gives %v", later, got)
		}
	}
}

func TestOnlyWhatHappenedInTheIntervalCountsAsSlow(t *testing.T) {
	reading := func(fast, medium, all, elections int) metrics {
		return fmt.Appendf(nil, "%[1]s_bucket{le=\"0.008\"} %[2]d\n%[1]s_bucket{le=\"0.512\"} %[3]d\n%[1]s_count %[4]d\n%[5]s %[6]d\n",
			fsyncHistogram, fast, medium, all, leaderChanges, elections)
	}
	before := reading(0, 0, 500, 1)
	for want, after := range map[cluster.Deep]metrics{
		{Seconds: 10}: reading(1000, 1000, 1505, 1),
		{Seconds: 10, Fsync: 8 * time.Millisecond}:                 reading(900, 1000, 1500, 1),
		{Seconds: 10, Fsync: 512 * time.Millisecond, Elections: 2}: reading(900, 900, 1500, 3),
		// etcd has restarted in between.
		{}: reading(0, 0, 5, 1),
	} {
		if got := compareReadings(before, after, 10*time.Second); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
