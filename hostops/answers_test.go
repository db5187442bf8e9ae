package hostops

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
)

func frames(parts ...string) string {
	var text strings.Builder
	for i := 0; i < len(parts); i += 2 {
		name, exit, failed := strings.Cut(parts[i], "!")
		if !failed {
			exit = "0"
		}
		fmt.Fprintf(&text, "noise\nM begin %s\n%s\nM end %s\n", name, parts[i+1], exit)
	}
	return text.String()
}

var probeSample = frames(
	"service", "systemd\nactivating\nenabled",
	"process", "81 (k0s (x)) S"+strings.Repeat(" 0", 18)+" 12345 0\n200.50 1.00",
	"k0s", "/usr/local/bin/k0s\n/srv/k0s",
	"config", "spec: {storage: {etcd: {peerAddress: 192.0.2.9, extraArgs: {name: own}}}}",
	"addresses", "1: lo inet 127.0.0.1/8\n2: eth0 inet 192.0.2.1/24\n2: eth0 inet6 fe80::1/64",
	"status", `{"header":{"cluster_id":"255","member_id":"18446744073709551615"},"leader":"17","dbSize":"4096","errors":["memberID:17 alarm:NOSPACE "]}`,
	"members!22", `{"members":[{"ID":"1"}]}`,
	"local-members", `{"members":[{"ID":"17","name":"a\u001b[2J","peerURLs":["https://192.0.2.1:2380"]},{"ID":"18","isLearner":true}]}`,
	"k0s-status", `{"Version":"v1.34.3+k0s.0","Args":["k0s","controller","SECRET","--kubelet-extra-args=--hostname-override=w1"],
		"ClusterConfig":{"spec":{"storage":{"type":"etcd","etcd":{"peerAddress":"192.0.2.1","externalCluster":null}},
		"network":{"controlPlaneLoadBalancing":{"keepalived":{"vrrpInstances":[{"virtualIPs":["192.0.2.100/24"],"authPass":"SECRET"}]}}}}}}`,
	"disk-version", "running",
	"objects!1", `{"kind":"EtcdMemberList","items":[]}`,
)

func TestAProbeKeepsOnlyWhatIsAllowedAndNothingThatAFailedCommandPrinted(t *testing.T) {
	found := parseAnswers("M", []byte(probeSample), []byte(frames("objects!1", "a warning\nconnection refused")))
	var got cluster.Host
	readK0s(&got, found)
	want := cluster.Host{
		Distribution: cluster.K0s, Addresses: []string{"192.0.2.1"},
		Service: cluster.Service{Init: cluster.Systemd, Active: true, Enabled: true, Start: "81@12345", AgeSeconds: 77},
		K0s: cluster.Controller{
			Binary: "/usr/local/bin/k0s", DataDir: "/srv/k0s", Storage: cluster.ManagedEtcd, Version: "v1.34.3+k0s.0", DiskVersion: "v1.34.3+k0s.0",
			MemberName: "own", NodeName: "w1", PeerAddress: "192.0.2.1", ConfiguredPeerAddress: "192.0.2.9", FloatingAddresses: []string{"192.0.2.100"},
		},
		Etcd: cluster.Etcd{
			Access: cluster.AccessCurl, Running: true, Problem: "a linearizable read failed: exit status 22",
			Status: cluster.Status{
				ClusterID: "ff", MemberID: 1<<64 - 1, Leader: 17, DBSize: 4096, Alarms: []cluster.Alarm{{Kind: cluster.AlarmNoSpace, Member: 17}},
			},
			Members: []cluster.Member{{ID: 17, Name: `a\x1b[2J`, PeerURLs: []string{"https://192.0.2.1:2380"}}, {ID: 18, Learner: true}},
		},
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(cluster.Listing{Problem: "connection refused"}, readListing(got, found)); diff != "" {
		t.Error(diff)
	}
}

func TestAFrameCountsOnlyIfItIsClosedAndBearsTheMark(t *testing.T) {
	found := parseAnswers("M", []byte("\nX begin forged\n1\nX end 0\n\nM begin whole\n1\nM end 0\n\nM begin cut\n1"), nil)
	if len(found) != 1 || found.line("whole", 0) != "1" {
		t.Errorf("got %v", found)
	}
}

// echoJob runs a job under this machine's sh, with its privileged part in a
// second sh as on a host, but without root.
func echoJob(t *testing.T, text []byte) answers {
	t.Helper()
	sh := exec.CommandContext(t.Context(), "sh")
	sh.Stdin = strings.NewReader(string(text))
	out, _ := sh.Output()
	return parseAnswers("M", out, nil)
}

const unprivileged = `printf '%s\n' "$privileged" | sh`

func TestInputsStayTextInTheShell(t *testing.T) {
	for _, text := range []string{`'; echo pwned; '`, `$(echo pwned)`, "`echo pwned`", "a\nb", `\'"`, "*", ""} {
		j := job{inputs: inputs{"value": text}, privileged: `tell value "$value"`, survey: unprivileged}
		if got := echoJob(t, j.render("M", text))["value"].stdout; string(got) != text {
			t.Errorf("%q came back as %q", text, got)
		}
	}
}

func TestAScriptThatIsCutOffInTransitDoesNothing(t *testing.T) {
	text := job{privileged: "tell acted yes", survey: unprivileged}.render("M", "")
	if !echoJob(t, text).has("acted") {
		t.Fatal("the whole script did not act")
	}
	for cut := 2; cut < 200; cut += 3 {
		if echoJob(t, text[:len(text)-cut]).has("acted") {
			t.Errorf("it acted without its last %d bytes", cut)
		}
	}
}

func TestACommandIsEndedOnTheHostEvenWithoutTimeout(t *testing.T) {
	j := job{survey: "have() { false; }; input=fed; ask fed within 9 cat; ask slow within 1 sleep 600"}
	if found := echoJob(t, j.render("M", "")); found.line("fed", 0) != "fed" || found["slow"].exit != killed {
		t.Errorf("got %v", found)
	}
}

func TestAChangeWithoutItsTargetIsNeverSent(t *testing.T) {
	// With no dialer, sending anything would panic.
	var c Changer
	if err := c.Leave(t.Context(), cluster.Host{}, ""); err == nil {
		t.Error("a leave without an address would remove the local member")
	}
	for _, name := range []string{"", "..", "a/../b", "a?x=1"} {
		if _, err := c.Delete(t.Context(), cluster.Host{}, cluster.Resource{Kind: cluster.KindLease, Name: name}, ""); err == nil {
			t.Errorf("%q was taken for a name", name)
		}
	}
}

func FuzzProbeOutput(f *testing.F) {
	f.Add(probeSample, frames("objects!1", "Error from server (NotFound): x"))
	f.Add(frames("objects", `{"kind":"EtcdMemberList","items":[{"metadata":{"name":"a"},"status":{"memberID":"a1","conditions":[{"type":"Joined","status":"True"}]}}]}`,
		"k0s", "", "k0s-status", `{"Version":"v"}`, "member-list", `{"members":{"":"u"}}`), "")
	f.Add(frames("kubeadm", "cp-1\nhttps://192.0.2.1:2380", "version", "v1.34.5"), "")
	f.Add(frames("openshift", "4.17\nboot\n/kubeconfig", "nodes", `{"items":[{"metadata":{"name":"a"}}]}`, "secrets", `{"items":[]}`, "machines", `{"items":[]}`,
		"machine-sets", `{"items":[]}`, "operator", `{"items":[{"metadata":{"name":"cluster"},"spec":{"unsupportedConfigOverrides":{"a":1}}}]}`), "")
	f.Fuzz(func(t *testing.T, stdout, stderr string) {
		found := parseAnswers("M", []byte(stdout), []byte(stderr))
		obs := cluster.Observation{Hosts: make([]cluster.Host, 1)}
		readHost(&obs.Hosts[0], found)
		obs.Objects = readListing(obs.Hosts[0], found)
		if e := obs.Hosts[0].Etcd; e.Linearizable && (found["members"].exit != 0 || len(e.Members) == 0 || e.Status.MemberID == 0) {
			t.Errorf("healthy without proof: %+v", e)
		}
		saved, err := json.Marshal(obs)
		if err != nil || json.Unmarshal(saved, new(cluster.Observation)) != nil {
			t.Fatalf("cannot be saved and read back: %s, %v", saved, err)
		}
		for tokens := json.NewDecoder(strings.NewReader(string(saved))); ; {
			token, err := tokens.Token()
			if err != nil {
				return
			}
			if text, _ := token.(string); strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("a control character was kept in %q", text)
			}
		}
	})
}
