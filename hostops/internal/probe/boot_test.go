package probe

import (
	"slices"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestTheNameAfterTheNextBoot(t *testing.T) {
	for _, test := range []struct{ static, cloud, want string }{
		{"cp-1", "", "cp-1"},
		{"cp-1.example", "", "cp-1.example"},
		{"localhost.localdomain", "", ""},
		{"cp-1", "cp-1.ec2.internal", "cp-1"},
		{"cp-1", "ip-10-0-0-1", "ip-10-0-0-1"},
	} {
		h := cluster.Host{Hostname: "cp-1"}
		readBoot(&h, scripttest.Parse(scripttest.Frames("instance", "b 7", "static-hostname", test.static, "cloud-init", test.cloud), ""))
		if h.Boot.Hostname != test.want || h.Boot.ID != "b" {
			t.Errorf("%+v gives %+v", test, h.Boot)
		}
	}
}

// Hosts keep these lines for good, so every later release must read them.
func TestAStoredRecordOfAProgramIsRead(t *testing.T) {
	const of, boot = "restart/2026-12-29T21:18:08Z/d2baf454/166@108250", "d2baf454"
	var h cluster.Host
	readBoot(&h, scripttest.Parse(scripttest.Frames("maintenance", "version v1.34.3+k0s.0\n"+of+"\n"+of+" "+boot+"\n"), ""))
	if !slices.Equal(h.Maintenance, []cluster.Maintenance{{Of: of}, {Of: of, DoneIn: boot}}) || h.StoppedVersion != "v1.34.3+k0s.0" {
		t.Errorf("got %+v and %q", h.Maintenance, h.StoppedVersion)
	}
}
