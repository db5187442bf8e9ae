package k0s

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestRequestsAreCountedForTheAPIsThatAReleaseRemoves(t *testing.T) {
	const metrics = `apiserver_request_total{code="200",group="a.io",resource="things",subresource="",verb="LIST",version="v1beta1"} 4
apiserver_request_total{code="200",group="a.io",resource="things",subresource="status",verb="PUT",version="v1beta1"} 1e+03
apiserver_request_total{code="200",group="a.io",resource="things",subresource="",verb="LIST",version="v1beta2"} 9
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="a.io",removed_release="1.37",resource="things",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="a.io",removed_release="1.37",resource="things",subresource="status",version="v1beta1"} 1
process_start_time_seconds 1.7e+09`
	const nodes = "a   Ready   <none>   9d   v1.34.3+k0s\nb   NotReady,SchedulingDisabled   <none>   9d   v1.31.10+k0s\n" +
		"c   Unknown   <none>   1s\n"
	want := cluster.UpgradeFacts{
		Nodes: 3, OldestNode: cluster.NodeVersion{Name: "b", Version: "v1.31.10+k0s"},
		Kubelets:   []cluster.NodeVersion{{Name: "a", Version: "v1.34.3+k0s"}, {Name: "b", Version: "v1.31.10+k0s"}},
		Deprecated: []cluster.DeprecatedAPI{{Resource: "things.v1beta1.a.io", RemovedIn: "1.37", Requests: 1004}},
	}
	if diff := cmp.Diff(want, parseAPIUse(scripttest.Parse(scripttest.Frames("metrics", metrics, "nodes", nodes), ""))); diff != "" {
		t.Error(diff)
	}
	if facts := parseAPIUse(scripttest.Parse(scripttest.Frames("metrics", metrics, "nodes!1", ""), "")); facts.Problem == "" {
		t.Errorf("a failed list of Nodes gives %+v", facts)
	}
}

func TestTheNamesOfKubernetesFlagsComeFromTheFileAndTheCommandLine(t *testing.T) {
	onDisk := parseConfig([]byte("spec: {api: {address: a, extraArgs: {cloud-provider: x}}, scheduler: {rawArgs: [--v, '4']}}"))
	got := flagNames([]string{"k0s", "--debug", `--kubelet-extra-args=--node-ip=secret\x20--cloud-config`}, onDisk)
	want := map[cluster.Component][]string{
		cluster.APIServer: {"cloud-provider"}, cluster.Scheduler: {"v"}, cluster.KubeletComponent: {"cloud-config", "node-ip"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
