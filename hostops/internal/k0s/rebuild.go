package k0s

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
)

func init() {
	rebuild.Register(cluster.K0s, rebuild.Distribution{
		Compare: compareFiles, Describe: describeArchive, Drops: endsWithOldCluster,
		PlacedIfAbsent: []string{backup.PKIFolder, backup.ManifestsFolder},
	})
}

// ofOldControllers are the keys that describe the old cluster's controllers. Each k0s writes its own at
// a start. An EtcdMember that came back with spec.leave would have a member of the new cluster removed.
var ofOldControllers = []string{
	"/registry/etcd.k0sproject.io/etcdmembers/",
	"/registry/autopilot.k0sproject.io/controlnodes/",
	"/registry/leases/kube-node-lease/k0s-ctrl-",
}

// endsWithOldCluster reports whether a key is left out of the new cluster: one of ofOldControllers, or an unfinished autopilot Plan.
// Such a Plan would wait for ever for a ControlNode that is gone, or else upgrade the only voter.
func endsWithOldCluster(key string, value []byte) bool {
	if strings.HasPrefix(key, "/registry/autopilot.k0sproject.io/plans/") {
		var plan autopilotPlan
		return json.Unmarshal(value, &plan) != nil || plan.Status.State == "" || plan.isUnderWay()
	}
	return slices.ContainsFunc(ofOldControllers, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func describeArchive(snapshot *cluster.Snapshot, contents *backup.Contents) {
	pki := contents.Files.Below(backup.PKIFolder)
	identifying := backup.EtcdCA
	if contents.Backend != "" {
		identifying = backup.KubernetesCA
	}
	if snapshot.CA, _ = etcd.Fingerprints(pki.Data(identifying.Public)); snapshot.CA == "" {
		return
	}
	snapshot.Controller = controllerOf(contents)
	snapshot.K0sVersion = cmp.Or(snapshot.Controller.K0s.Version, snapshot.K0sVersion)
	snapshot.LacksConfig = contents.Config == nil
	snapshot.LacksFlags = contents.Source == nil || contents.Source.LacksFlags
	if backup.KubernetesCA.Fault(pki) == "" {
		snapshot.Keys.CA, _ = etcd.Fingerprints(pki.Data(backup.KubernetesCA.Public))
	}
	if backup.TokenKey.Fault(pki) == "" {
		snapshot.Keys.Token, _ = etcd.Fingerprints(pki.Data(backup.TokenKey.Public))
	}
}

// installationIn has no flags for an archive of `k0s backup`, which does not keep them.
func installationIn(contents *backup.Contents) (own installation, err error) {
	if contents.Source != nil {
		own.flags = contents.Source.Flags
		own.environment = contents.Source.Environment
	}
	err = own.readConfig(contents.Config)
	return own, err
}

// controllerOf stands for the host that an archive came from, so that a new one can be installed as that one was.
func controllerOf(contents *backup.Contents) *cluster.Host {
	source := cmp.Or(contents.Source, &backup.Source{})
	h := &cluster.Host{ID: "the backup", Hostname: script.Printable(source.Hostname), Setup: &cluster.Setup{}}
	own, err := installationIn(contents)
	own.show(h.Setup, err)
	for _, file := range source.Additions {
		h.Setup.Additions = append(h.Setup.Additions, script.Printable(file))
	}
	config := parseConfig(contents.Config)
	for _, address := range append(slices.Clone(source.Addresses), config.Spec.API.Address) {
		if address != "" {
			h.Addresses = append(h.Addresses, script.Printable(address))
		}
	}
	single := switchedOn(source.Flags, "--single")
	h.K0s = cluster.Controller{
		Version:           script.Printable(source.K0sVersion),
		DataDir:           script.Printable(cmp.Or(source.DataDir, defaultDataDir)),
		Storage:           config.storage(single),
		Workloads:         single || switchedOn(source.Flags, "--enable-worker"),
		PeerAddress:       script.Printable(cmp.Or(source.PeerAddress, config.Spec.Storage.Etcd.PeerAddress)),
		FloatingAddresses: config.floating(),
		EtcdFlags:         config.Spec.Storage.Etcd.names(),
	}
	if h.K0s.Storage == cluster.Kine {
		h.K0s.Kine.DataSource = config.dataSource(single, h.K0s.DataDir)
	}
	if config.forcesNewCluster() {
		h.Vitals.ForcedBy = "k0s.yaml"
	}
	return h
}
