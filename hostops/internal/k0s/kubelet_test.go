package k0s

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops/internal/script"
)

func TestADropInIsJudgedAsK0sJudgesIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "",
		"version = 3\n# version = 2\n":          "",
		"[plugins.other]\nversion = 2\n":        "",
		"# io.containerd.grpc.v1.cri\n":         "",
		"version=2\r\n":                         "has version = 2",
		"password = hunter2":                    "is not valid",
		`[plugins."io.containerd.grpc.v1.cri"]`: "configures io.containerd.grpc.v1.cri",
		`[plugins.'io.containerd.grpc.v1.cri'.registry]`:        "configures io.containerd.grpc.v1.cri",
		`plugins."io.containerd.grpc.v1.cri".enable_cdi = true`: "configures io.containerd.grpc.v1.cri",
	} {
		if got := faultOfDropIn(script.Answer{Stdout: []byte(text)}); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestOnlyTheNamesOfEtcdsFlagsAndTheProfileInUseAreKept(t *testing.T) {
	found := script.Answers{
		"cgroups":        {Stdout: []byte("1")},
		"drop-in-name-1": {Stdout: []byte("/a.toml")},
		"drop-in-1":      {Stdout: []byte("version = 2")},
		"config": {Stdout: []byte(`spec:
  storage: {etcd: {extraArgs: {enable-v2: true, auth-token: secret}, rawArgs: [--proxy, "on", --auth-token=secret]}}
  workerProfiles: [{name: old, values: {failCgroupV1: false}}]`)},
	}
	onDisk := configOnDisk(found)
	if diff := cmp.Diff([]string{"auth-token", "enable-v2", "proxy"}, onDisk.Spec.Storage.Etcd.names()); diff != "" {
		t.Error(diff)
	}
	for profile, allows := range map[string]bool{"--profile=old": true, "": false} {
		want := cluster.Kubelet{Cgroups: 1, AllowsCgroupV1: allows, OldDropIns: []string{"/a.toml has version = 2"}}
		if diff := cmp.Diff(want, readKubelet(found, []string{profile}, onDisk)); diff != "" {
			t.Error(diff)
		}
	}
}
