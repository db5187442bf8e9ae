package hostops

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
)

func hostFrom(stdout, stderr string) (h cluster.Host) {
	readHost(&h, parseAnswers("M", []byte(stdout), []byte(stderr)))
	return h
}

func TestOnlyARefusalOrSilenceIsEtcdsOwnFailure(t *testing.T) {
	for exit, want := range map[int]cluster.Access{
		7: cluster.AccessCurl, 28: cluster.AccessCurl,
		35: cluster.AccessNone, 51: cluster.AccessNone, 56: cluster.AccessNone, 58: cluster.AccessNone, 60: cluster.AccessNone, 77: cluster.AccessNone,
	} {
		status, said := fmt.Sprintf("status!%d", exit), fmt.Sprintf("curl: (%d) the reason", exit)
		e := hostFrom(frames("kubeadm", "", status, ""), frames(status, said+"\nMore details here.")).Etcd
		if e.Access != want || e.Problem != said {
			t.Errorf("exit %d gives %+v", exit, e)
		}
	}
}

func TestEveryCAOfABundleIsKept(t *testing.T) {
	block := func(der string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(der)}))
	}
	old := hostFrom(frames("kubeadm", "", "ca", block("old")), "").Etcd
	both := hostFrom(frames("kubeadm", "", "ca", block("new")+block("old")), "").Etcd
	if both.CA == old.CA || len(both.OtherCAs) != 1 || both.OtherCAs[0] != old.CA {
		t.Errorf("got %+v and %+v", old, both)
	}
}

func TestTheCommandLineSaysWhatAHangingStatusCannot(t *testing.T) {
	k := hostFrom(frames("k0s", "k0s\n/k0s", "service", "systemd\nactive", "k0s-status!28", "", "command-line",
		"k0s\ncontroller\n--enable-worker=true\n--kubelet-root-dir\n/kubelet\n--kubelet-extra-args=--hostname-override=w1",
		"config", "spec: {api: {externalAddress: 'lb:6443'}}"), "").K0s
	if !k.Workloads || k.KubeletDir != "/kubelet" || k.NodeName != "w1" || !k.ExternalPort {
		t.Errorf("got %+v", k)
	}
}

func TestOnlyK0ssOwnErrorMakesAConfigurationInvalid(t *testing.T) {
	for _, c := range []struct {
		exit, stderr string
		want         cluster.ConfigCheck
	}{
		{"0", "a warning", cluster.ConfigCheck{}},
		{"1", "a warning\nError: one\nbad mysql://root:pass@db", cluster.ConfigCheck{Invalid: true, Problem: "one; bad mysql://...@db"}},
		{"137", "", cluster.ConfigCheck{Problem: "it did not finish in time"}},
	} {
		name := "validation!" + c.exit
		if diff := cmp.Diff(c.want, readValidation(parseAnswers("M", []byte(frames(name, "")), []byte(frames(name, c.stderr))))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyAPlanThatIsUnderWayCounts(t *testing.T) {
	for answer, want := range map[string]string{
		`{"items":[{"status":{"state":"SchedulableWait"}}]}`: "SchedulableWait",
		`{"items":[{"status":{"state":"Completed"}}]}`:       "",
		`404 page not found`:                                 "",
	} {
		if got := autopilotState(parseAnswers("M", []byte(frames("autopilot", answer)), nil)); got != want {
			t.Errorf("%s gives %q", answer, got)
		}
	}
}

func TestCurlGoesToTheLoopbackAndToThePortThatSpeaksHTTP(t *testing.T) {
	functions, _, _ := strings.Cut(source("probe"), "if have ip")
	for flags, want := range map[string]string{
		"": "https://127.0.0.1:2379 https://127.0.0.1:2379",
		"--listen-client-urls=https://192.0.2.1:2379,https://localhost:2379": "https://localhost:2379 https://localhost:2379",
		"--listen-client-urls=https://192.0.2.1:2379,https://[::]:2378":      "https://127.0.0.1:2378 https://127.0.0.1:2378",
		"--listen-client-urls=https://192.0.2.1:2379":                        "https://192.0.2.1:2379 https://192.0.2.1:2379",
		"--listen-client-http-urls=https://0.0.0.0:2381":                     "https://127.0.0.1:2381 https://127.0.0.1:2379",
	} {
		j := job{inputs: inputs{"words": flags}, survey: functions + `find_endpoint; tell got "$endpoint $grpc_endpoint"`}
		if got := echoJob(t, j.render("M", "")).line("got", 0); got != want {
			t.Errorf("%q gives %q", flags, got)
		}
	}
}

func TestASnapshotIsDecodedByABase64ThatRejectsPaddingInMidStream(t *testing.T) {
	genuine, err := exec.LookPath("base64")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	strict := fmt.Sprintf("#!/bin/sh\ntext=$(tr -d '\\n')\ncase $text in *=[!=]*) exit 1 ;; esac\nprintf %%s \"$text\" | %s -d\n", genuine)
	if err := os.WriteFile(filepath.Join(dir, "base64"), []byte(strict), 0o700); err != nil {
		t.Fatal(err)
	}
	j := job{inputs: inputs{"dir": dir}, survey: snapshotScript + `PATH=$dir:$PATH; tell got "$(printf 'YQ==\nYmM=\nZA==\n' | decode_chunks)"`}
	if got := echoJob(t, j.render("M", "")).line("got", 0); got != "abcd" {
		t.Errorf("got %q", got)
	}
}

func TestNoCommandOfAChangeOutlivesTheBusyMark(t *testing.T) {
	if _, err := os.Stat("/proc/uptime"); err != nil {
		t.Skip("the lock's clock is Linux's")
	}
	j := job{
		inputs: inputs{"dir": t.TempDir(), "token": "T", "lapse": "9"},
		survey: lockScript + `locks=$dir; k0sctl_at_work() { false; }
			change() { ask first within 600 sleep 600; ask second within 600 true; }
			fenced 2 change`,
	}
	if found := echoJob(t, j.render("M", "")); found["first"].exit != killed || found["second"].exit != killed {
		t.Errorf("got %v", found)
	}
}
