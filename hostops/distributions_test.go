package hostops

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script/scripttest"
)

var probeSample = scripttest.Frames(
	"distribution", "k0s",
	"service-init", "systemd", "service-state", "activating", "service-enabled", "enabled",
	"process-stat", "81 (k0s (x)) S"+strings.Repeat(" 0", 18)+" 12345 0", "uptime", "200.50 1.00",
	"k0s-binary", "/usr/local/bin/k0s", "k0s-data-dir", "/srv/k0s",
	"config", "spec: {storage: {etcd: {peerAddress: 192.0.2.9, extraArgs: {name: own}}}}",
	"addresses", "1: lo inet 127.0.0.1/8\n2: eth0 inet 192.0.2.1/24\n2: eth0 inet6 fe80::1/64",
	"status", `{"header":{"cluster_id":"255","member_id":"18446744073709551615"},"leader":"17",
		"dbSize":"4096","errors":["memberID:17 alarm:NOSPACE "]}`,
	"members!22", `{"members":[{"ID":"1"}]}`,
	"local_members", `{"members":[{"ID":"17","name":"a\u001b[2J","peerURLs":["https://192.0.2.1:2380"]},
		{"ID":"18","isLearner":true}]}`,
	"k0s-status", `{"Version":"v1.34.3+k0s.0","Args":["k0s","controller","SECRET","--kubelet-extra-args=--hostname-override=w1"],
		"ClusterConfig":{"spec":{"storage":{"type":"etcd","etcd":{"peerAddress":"192.0.2.1","externalCluster":null}},
		"network":{"controlPlaneLoadBalancing":{"keepalived":{
		"vrrpInstances":[{"virtualIPs":["192.0.2.100/24"],"authPass":"SECRET"}]}}}}}}`,
	"disk-version", "running",
	"objects!1", `{"kind":"EtcdMemberList","items":[]}`,
)

func TestAProbeKeepsOnlyWhatIsAllowedAndNothingThatAFailedCommandPrinted(t *testing.T) {
	found := scripttest.Parse(probeSample, scripttest.Frames("objects!1", "a warning\nconnection refused"))
	var got cluster.Host
	distributions.ReadHost(&got, found, probe.Trip{})
	want := cluster.Host{
		Distribution: cluster.K0s, Addresses: []string{"192.0.2.1"}, Boot: cluster.Boot{AgeSeconds: 200},
		Service: cluster.Service{Init: cluster.Systemd, Active: true, Enabled: true, Start: "81@12345", AgeSeconds: 77},
		K0s: cluster.Controller{
			Binary: "/usr/local/bin/k0s", DataDir: "/srv/k0s", Storage: cluster.ManagedEtcd,
			Version: "v1.34.3+k0s.0", DiskVersion: "v1.34.3+k0s.0",
			MemberName: "own", EtcdFlags: []string{"name"}, NodeName: "w1", PeerAddress: "192.0.2.1",
			ConfiguredPeerAddress: "192.0.2.9", FloatingAddresses: []string{"192.0.2.100"},
		},
		Vitals: cluster.Vitals{NotChecked: []string{"the clock, since `date` did not work"}},
		Etcd: cluster.Etcd{
			Access: cluster.AccessCurl, Running: true, Problem: "a linearizable read failed: exit status 22",
			Status: cluster.Status{
				ClusterID: "ff", MemberID: 1<<64 - 1, Leader: 17, DBSize: 4096,
				Alarms: []cluster.Alarm{{Kind: cluster.AlarmNoSpace, Member: 17}},
			},
			Members: []cluster.Member{
				{ID: 17, Name: `a\x1b[2J`, PeerURLs: []string{"https://192.0.2.1:2380"}},
				{ID: 18, Learner: true},
			},
		},
	}
	diff := cmp.Diff(want, got)
	diff += cmp.Diff(cluster.Listing{Problem: "connection refused"}, distributions.ReadListing(got, found))
	if diff != "" {
		t.Error(diff)
	}
}

func TestTheCommandLineSaysWhatAHangingStatusCannot(t *testing.T) {
	var host cluster.Host
	distributions.ReadHost(&host, scripttest.Parse(scripttest.Frames(
		"distribution", "k0s", "service-init", "systemd", "service-state", "active", "k0s-status!28", "", "command-line",
		"k0s\ncontroller\n--enable-worker=true\n--kubelet-root-dir\n/kubelet\n--kubelet-extra-args=--hostname-override=w1",
		"config", "spec: {api: {externalAddress: 'lb:6443'}}"), ""), probe.Trip{})
	if k := host.K0s; !k.Workloads || k.KubeletDir != "/kubelet" || k.NodeName != "w1" || !k.ExternalPort {
		t.Errorf("got %+v", k)
	}
}

func TestAStorageTypeIsCheckedWhereK0sDoesNotValidateIt(t *testing.T) {
	for facts, invalid := range map[[2]string]bool{
		{"v1.30.4+k0s.0", "etdc"}: true, {"v1.30.4+k0s.0", "etcd"}: false, {"v1.40.0+k0s.0", "yet-to-come"}: false,
	} {
		var host cluster.Host
		distributions.ReadHost(&host, scripttest.Parse(scripttest.Frames(
			"distribution", "k0s", "service-init", "systemd", "disk-version", facts[0], "config-file", "k0s.yaml", "validation", "",
			"config", "spec: {storage: {type: "+facts[1]+"}}"), ""), probe.Trip{})
		if host.K0s.Config.Invalid != invalid {
			t.Errorf("%v gives %+v", facts, host.K0s.Config)
		}
	}
}

func FuzzProbeOutput(f *testing.F) {
	f.Add(probeSample, scripttest.Frames("objects!1", "Error from server (NotFound): x"))
	f.Add(scripttest.Frames("objects", `{"kind":"EtcdMemberList","items":[{"metadata":{"name":"a"},
		"status":{"memberID":"a1","conditions":[{"type":"Joined","status":"True"}]}}]}`,
		"distribution", "k0s", "k0s-status", `{"Version":"v"}`, "member-list", `{"members":{"":"u"}}`), "")
	f.Add(scripttest.Frames("distribution", "kubeadm", "member-name", "cp-1",
		"peer-url", "https://192.0.2.1:2380", "version", "v1.34.5"), "")
	f.Add(scripttest.Frames("distribution", "openshift", "version", "4.17", "boot-id", "boot", "kubeconfig", "/kubeconfig",
		"nodes", `{"items":[{"metadata":{"name":"a"}}]}`, "secrets", `{"items":[]}`, "machines", `{"items":[]}`,
		"machine-sets", `{"items":[]}`,
		"operator", `{"items":[{"metadata":{"name":"cluster"},"spec":{"unsupportedConfigOverrides":{"a":1}}}]}`), "")
	f.Add(scripttest.Frames("distribution", "k0s", "service-init", "systemd", "clock", "1800000000 +0100 5", "etcd-dir", "/d",
		"blocks", "Filesystem\n/dev/a 10 5 5 50% /", "certificates", "==> /dev/null <==\n\n==> a.crt <==\nx",
		"log", `1800000000.0 a k0s[1]: time="x" msg="panic: x" component=etcd stream=stderr`), "")
	f.Fuzz(func(t *testing.T, stdout, stderr string) {
		found := scripttest.Parse(stdout, stderr)
		obs := cluster.Observation{Hosts: make([]cluster.Host, 1)}
		distributions.ReadHost(&obs.Hosts[0], found, probe.Trip{})
		obs.Objects = distributions.ReadListing(obs.Hosts[0], found)
		e := obs.Hosts[0].Etcd
		if e.Linearizable && (found["members"].Exit != 0 || len(e.Members) == 0 || e.Status.MemberID == 0) {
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
