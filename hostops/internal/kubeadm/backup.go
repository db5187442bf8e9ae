package kubeadm

import (
	"context"
	"slices"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// controlPlane is what kubeadm writes for a control plane. The rest of its folder may hold logs, and whole copies of etcd's data.
var controlPlane = backup.Selection{
	Folders: []string{kubernetesDir + "/pki", manifestsDir},
	Files: []string{
		adminConf, kubernetesDir + "/super-admin.conf", kubeletConf,
		kubernetesDir + "/controller-manager.conf", kubernetesDir + "/scheduler.conf",
		kubeletConfig, kubeletFlags,
	},
}

// Bundle reads the PKI, the kubeconfigs, the static pods and the files that those name. It changes nothing on the host.
func Bundle(ctx context.Context, session *script.Session) (*backup.Bundle, error) {
	files, err := backup.Fetch(ctx, session, controlPlane)
	if err != nil {
		return nil, err
	}
	b := &backup.Bundle{SnapshotName: op.BackupMember, Files: backup.Files{}}
	b.Files.Put(backup.HostFolder, files)
	named, err := readNamed(ctx, session, files, nil)
	b.Add(named)
	// A node with an etcd of its own and no API server is part of an external etcd.
	b.EtcdOnly = !slices.ContainsFunc(containersIn(files), func(c podContainer) bool { return c.Name == "kube-apiserver" })
	return b, err
}

// readNamed fetches the files that the static pods among the given files name. give is as in [backup.ReadOptions].
func readNamed(
	ctx context.Context, session *script.Session, files backup.Files, give func(*backup.Named) *backup.File,
) (backup.NamedFiles, error) {
	var all backup.NamedFiles
	for _, c := range containersIn(files) {
		onHost := func(file string) string { return c.pod.onHost(c.container, file) }
		named, err := c.pod.named(c.container).Read(ctx, session, backup.ReadOptions{OnHost: onHost, Give: give})
		if err != nil {
			return nil, err
		}
		all = append(all, named...)
	}
	return all, nil
}
