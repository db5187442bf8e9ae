// Package restore is what k0s adds to recover and restore.
package restore

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

var (
	// Part has both plays, and the actions of this package.
	Part = engine.NewPart()
	// Rebuilder is k0s's way to do recover and restore.
	Rebuilder = &rebuild.Rebuilder{
		Unit: leave.Unit, Removal: leave.Removal, Reset: "run `k0s reset` there", Grow: "add-member",
		ChooseFirst: chooseFirstThatCanRun, Describe: DescribeFile, Founder: founderOn, Keys: keysAfter,
		Files: func(s *engine.State, h *cluster.Host, source op.Source) op.RestoreFiles {
			return FilesOn(s, h, source, "")
		},
		OldPaths: oldPaths,
		Program:  func(h *cluster.Host) string { return path.Join(h.K0s.DataDir, "bin/etcd") },
		CanStart: firstCanStart, Starting: starting, Failed: etcd.FailedStart,
		ProjectStart: projectStart, StartTakes: controller.StartTakes,
		Fault: fault, ReadSecret: ReadSecretOn,
		BeforeStop: installFirst, AfterStop: restoreFiles, Join: joinOne,
	}
)

func init() { Rebuilder.AddTo(Part) }

func founderOn(s *engine.State, h *cluster.Host, file *cluster.Snapshot, inEtcd string) (name, peerURL string) {
	address := controller.NextAddressOf(h, inEtcd)
	if file != nil && view.LacksService(h) {
		address = join.AddressFor(h, file.Controller, nil)
	} else if file != nil {
		address = controller.NextAddress(s, h)
	}
	return view.NextName(h), cluster.DefaultPeerURL(address)
}

// keysAfter returns the keys that the new cluster must have. The archive's come first, since they replace the host's.
func keysAfter(first *cluster.Host, file *cluster.Snapshot) cluster.Keys {
	keys := rebuild.KeysOn(first)
	if file == nil {
		return keys
	}
	return cluster.Keys{CA: cmp.Or(file.Keys.CA, keys.CA), Token: cmp.Or(file.Keys.Token, keys.Token)}
}

func hasPKI(h *cluster.Host, ca cluster.Fingerprint) bool { return view.Trusts(h, ca) && h.K0s.HasCA }

func oldPaths(h *cluster.Host, r *plan.Rebuild) []string {
	pki := []string{h.K0s.DataDir + "/pki"}
	switch {
	case h.Etcd.CA != "" && !view.Trusts(h, r.CA):
		return slices.Concat(controller.KubeletIdentity(h), etcd.DataPaths(h), pki)
	case h.ID == r.First && r.Snapshot != nil && r.Snapshot.CA != "" && !hasPKI(h, r.CA):
		// What is left of a PKI would keep the archive's from being put there.
		return slices.Concat(etcd.DataPaths(h), pki)
	}
	return etcd.DataPaths(h)
}

func joinOne(r rebuild.Plan, id cluster.HostID) {
	if r.Obs.MKE4 {
		r.Refuse(engine.Refuse(plan.RefusedJoinBlocked, "MKE must install it again").Remedy("use mkectl once the new cluster runs"))
		r.LeaveOut(id, fmt.Sprintf("write a HOSTS.yaml that lists it alone, run `%s`, and then `%s`.",
			leave.MkectlNode("remove"), leave.MkectlNode("add")))
		return
	}
	if files := r.Host(id).Files; files != nil && len(files.LacksOwn) > 0 {
		r.Refuse(engine.Refuse(plan.RefusedJoinBlocked, "it lacks %s, and the backup's is another host's", strings.Join(files.LacksOwn, ", ")).
			Remedy("give it its own"))
	} else {
		join.NewCluster(r.Planner, id)
	}
	r.LeaveOut(id, r.Command(plan.Request{Play: plan.AddMember, Host: id}))
}
