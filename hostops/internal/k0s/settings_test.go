package k0s

import (
	"encoding/json"
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

// settingsOf needs no host, since the file is as k0s has read it and names no other.
func settingsOf(t *testing.T, spec, flags string) cluster.Shared {
	t.Helper()
	h := cluster.Host{Service: cluster.Service{Init: cluster.Systemd}}
	readSettings(t.Context(), nil, &h, scripttest.Parse(scripttest.Frames(
		"k0s-status", `{"ClusterConfig":{"spec":`+spec+`}}`, "config", `{"spec":`+spec+`}`,
		"command-line", "k0s controller "+flags, "service-command", "k0s controller --enable-worker "+flags,
	), ""))
	return h.Shared
}

func TestASettingIsTheClustersOrTheHostsOwn(t *testing.T) {
	shared := settingsOf(t, `{
		"api": {"address": "a", "externalAddress": "lb", "extraArgs": {"v": "2", "feature-gates": "B=true, A=true"}},
		"storage": {"type": "etcd", "etcd": {"peerAddress": "a", "extraArgs": {"snapshot-count": "5"}}},
		"network": {"serviceCIDR": "10.96.0.0/12"}}`, "")
	for name, own := range map[string]bool{
		"spec.api.address": true, "spec.api --v": true, "spec.storage.etcd.peerAddress": true, "spec.storage.etcd --snapshot-count": true,
		"spec.api.externalAddress": false, "spec.api --feature-gates": false, "spec.storage.type": false, "spec.network.serviceCIDR": false,
	} {
		if s := shared.Setting(name); s.Own != own || s.Running == "" || s.Pending {
			t.Errorf("got %+v", s)
		}
	}
	if gates := shared.Setting("spec.api --feature-gates").OnDisk; gates != "A=true,B=true" {
		t.Errorf("the order of %q would count as a difference", gates)
	}
	if s := shared.Setting("k0s --enable-worker"); !s.Pending || !s.Own {
		t.Errorf("a flag that only the unit has gives %+v", s)
	}
}

func TestADynamicConfigurationLeavesOnlyWhatK0sTakesFromTheFile(t *testing.T) {
	shared := settingsOf(t, `{"network": {"serviceCIDR": "10.96.0.0/12", "podCIDR": "10.244.0.0/16"}}`, "--enable-dynamic-config")
	if shared.Setting("spec.network.serviceCIDR").OnDisk == "" || shared.Setting("spec.network.podCIDR").OnDisk != "" {
		t.Errorf("got %+v", shared.Settings)
	}
}

func TestASecretInTheSettingsIsComparedAndNeverKept(t *testing.T) {
	with := func(secret string) cluster.Shared {
		return settingsOf(t, strings.ReplaceAll(`{
			"api": {"extraArgs": {"oidc-client-secret": "SECRET"}}, "storage": {"kine": {"dataSource": "mysql://root:SECRET@db/k0s"}},
			"extensions": {"helm": {"charts": [{"name": "app", "values": "word: SECRET"}]}}}`, "SECRET", secret), "")
	}
	one, same, other := with("hunter2"), with("hunter2"), with("hunter3")
	if text, _ := json.Marshal(one); strings.Contains(string(text), "hunter") {
		t.Errorf("kept %s", text)
	}
	const values = "spec.extensions.helm.charts[app].values"
	if digest := one.Setting(values).OnDisk; digest != same.Setting(values).OnDisk || digest == other.Setting(values).OnDisk {
		t.Errorf("%+v cannot be compared", one.Setting(values))
	}
}
