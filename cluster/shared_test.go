package cluster

import "testing"

func TestOnlyWhatDiffersOrIsPendingIsKept(t *testing.T) {
	host := func(cidr, address string, pending bool) Host {
		return Host{Shared: Shared{
			Running: true, OnDisk: true, Keys: []SharedKey{{Name: EtcdCA, Public: []Fingerprint{"a"}, Private: "b"}},
			Settings: []SharedSetting{
				{Name: "alike", Running: "1", OnDisk: "1"},
				{Name: "cidr", Running: "10", OnDisk: cidr},
				{Name: "address", Running: address, OnDisk: address, Own: true},
				{Name: "level", Own: true, Pending: pending},
			},
		}}
	}
	obs := Observation{Hosts: []Host{host("10", "a", false), host("11", "b", true)}}
	obs.DropAgreed()
	for _, h := range obs.Hosts {
		if s := h.Shared.Settings; len(s) != 2 || s[0].Name != "cidr" || s[1].Name != "level" || h.Shared.Keys != nil {
			t.Errorf("kept %+v", h.Shared)
		}
	}

	obs = Observation{Hosts: []Host{host("10", "a", false), host("10", "b", false)}}
	obs.Hosts[1].Shared.Keys[0].Private = "c"
	if obs.DropAgreed(); len(obs.Hosts[0].Shared.Keys) != 1 || len(obs.Hosts[0].Shared.Settings) != 0 {
		t.Errorf("kept %+v", obs.Hosts[0].Shared)
	}
}
