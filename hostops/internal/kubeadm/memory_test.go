package kubeadm

import (
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

func TestAProbeIsRepeatedOnlyWhenEtcdsVolumeHasMoved(t *testing.T) {
	var m memory
	for _, c := range []struct {
		volume, dataDir, walDir string
		again                   bool
	}{{"/etcd", "", "", false}, {"/srv", "/srv/data", "/srv/wal", true}, {"/srv", "/srv/data", "/srv/wal", false}, {"/etcd/", "", "", true}} {
		manifest := "==> /dev/null <==\n\n==> " + manifestOf("etcd") + " <==\n" +
			"spec: {containers: [{command: [etcd, --data-dir=/etcd/data, --wal-dir=/etcd/wal], volumeMounts: [{name: d, mountPath: /etcd}]}], " +
			"volumes: [{name: d, hostPath: {path: " + c.volume + "}}]}"
		again := m.Learn(&cluster.Host{}, scripttest.Parse(scripttest.Frames("manifests", manifest), ""))
		if inputs := m.Inputs(op.Needs{}); again != c.again || inputs["volume_etcd_dir"] != c.dataDir || inputs["volume_wal_dir"] != c.walDir {
			t.Errorf("%+v gives %t and %v", c, again, inputs)
		}
	}
}
