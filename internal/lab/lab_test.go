package lab

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each expectation here is how real k0s v1.34.3 and v1.35.5 were seen to behave.

func start(t *testing.T, spec Spec) *Cluster {
	t.Helper()
	t.Parallel()
	f, err := New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	spec.Name, spec.Unguarded = "edge", true
	c, err := f.Add(spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expect(t *testing.T, h *Host, script string, exit int, inOutput string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := (&process{host: h, user: "ops", stdout: &stdout, stderr: &stderr}).interpret(t.Context(), script)
	if got != exit || !strings.Contains(stdout.String()+stderr.String(), inOutput) {
		t.Errorf("%s: exit %d, want %d with %q:\n%s%s", script, got, exit, inOutput, &stdout, &stderr)
	}
	return stdout.String()
}

func TestMemberListMergesEqualAndEmptyNames(t *testing.T) {
	c := start(t, Spec{Hosts: Named("a", "twin", "twin")})
	_, errLearner := c.AddMember("d", true)
	_, errVoter := c.AddMember("e", false)
	if err := errors.Join(errLearner, errVoter); err != nil {
		t.Fatal(err)
	}
	if out := expect(t, c.Hosts[0], "sudo k0s etcd member-list --data-dir /nonexistent", 0,
		"failed to connect"); strings.Count(out, ":2380") != 3 {
		t.Errorf("five members print as %s", out)
	}
	expect(t, c.Hosts[0], "k0s etcd member-list", 1, "permission denied")
}

func TestWithoutQuorumListAndLeaveHangStatusSucceedsAndAFailedGetPrintsAList(t *testing.T) {
	c := start(t, Spec{Hosts: Named("a", "b")})
	c.Hosts[1].Stop()
	expect(t, c.Hosts[0], "sudo timeout 1 k0s etcd member-list", killedStatus, "")
	expect(t, c.Hosts[0], "sudo timeout 1 k0s etcd leave --peer-address "+c.Hosts[1].Address, killedStatus, "")
	expect(t, c.Hosts[0], "sudo k0s status -o json", 0, Secret)
	expect(t, c.Hosts[1], "sudo timeout 1 k0s etcd member-list", killedStatus, "")
	expect(t, c.Hosts[1], "sudo k0s etcd member-list --data-dir /wrong", 1, "no such file or directory")
	expect(t, c.Hosts[1], "sudo k0s status", 1, "status.sock: connect: no such file or directory")
	expect(t, c.Hosts[1], "sudo k0s kubectl get etcdmembers -o json", 1, `"items": []`)
}

func TestLeaveTakesAnAddressAndWithoutOneRemovesTheLocalMember(t *testing.T) {
	c := start(t, Spec{Hosts: Named("a", "b", "c")})
	h := c.Hosts[0]
	expect(t, h, "sudo k0s etcd leave --peer-address b", 1, "Error: peer not found: https://b:2380")
	expect(t, h, "sudo k0s etcd leave --peer-address https://b:2380", 1, "neither an IP address nor a DNS name")
	expect(t, h, "sudo k0s etcd leave --peer-address ''", 1, "neither an IP address nor a DNS name")
	expect(t, h, "sudo k0s etcd leave; sudo k0s status", 0, "Role: controller")
	if members, err := c.Members(); err != nil || len(members) != 2 || members[0].Host == h || members[1].Host == h {
		t.Errorf("got %v, %v", members, err)
	}
}

func TestTheReconcilerMissesAMixedCaseNameUntilTheFix(t *testing.T) {
	for version, want := range map[string]int{ByName: 3, ByID: 2} {
		t.Run(version, func(t *testing.T) {
			c := start(t, Spec{Version: version, Hosts: Named("Node-1", "b", "c")})
			if err := c.Hosts[0].AskToLeave(); err != nil {
				t.Fatal(err)
			}
			if members, err := c.Members(); err != nil || len(members) != want {
				t.Fatalf("got %v, %v", members, err)
			}
			if version == ByID {
				return
			}
			// A restart hides it, and leaves Success beside Joined.
			expect(t, c.Hosts[0], "sudo systemctl restart k0scontroller", 0, "")
			if err := c.AwaitReady(c.Hosts[0]); err != nil {
				t.Fatal(err)
			}
			expect(t, c.Hosts[0], "sudo k0s kubectl get etcdmembers", 0, "True     Success")
		})
	}
}

func TestAScriptCannotReachTheRealMachine(t *testing.T) {
	h, outside := start(t, Spec{Hosts: []HostSpec{{Hostname: "a", Bare: true}}}).Hosts[0], filepath.Join(t.TempDir(), "file")
	expect(t, h, "/bin/sh -c true", notFoundStatus, "not found")
	expect(t, h, "cat ../../../../../../../../etc/passwd", 1, "no such file")
	expect(t, h, "sudo sh -c 'echo x >"+outside+"'", 1, "no such file")
	expect(t, h, "curl http://127.0.0.1:"+strings.TrimPrefix(h.ID(), "127.0.0.1:"), 7, "Failed to connect")
	if _, err := os.Stat(outside); err == nil {
		t.Error("a file was written outside the host")
	}
}
