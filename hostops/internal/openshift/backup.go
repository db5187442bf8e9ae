package openshift

import (
	"bytes"
	"context"
	"errors"
	"path"
	"regexp"
	"time"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
)

const kubernetesDir = "/etc/kubernetes"

// staticPods are those whose present revision OpenShift's own backup takes.
var staticPods = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"}

// Bundle reads what cluster-restore.sh needs beside the snapshot, and names both as that script expects.
// The resources of kube-apiserver hold the keys for Secrets. It changes nothing on the host.
func Bundle(ctx context.Context, session *script.Session, taken time.Time) (*backup.Bundle, error) {
	manifestOf := func(pod string) string { return path.Join(kubernetesDir, "manifests", pod+"-pod.yaml") }
	var manifests, revisions backup.Selection
	for _, pod := range staticPods {
		manifests.Files = append(manifests.Files, manifestOf(pod))
	}
	files, err := backup.Fetch(ctx, session, manifests)
	if err != nil {
		return nil, err
	}
	stamp := taken.Format("2006-01-02_150405")
	b := &backup.Bundle{SnapshotName: "snapshot_" + stamp + ".db", Files: backup.Files{}}
	for _, pod := range staticPods {
		revision := regexp.MustCompile(kubernetesDir + `/static-pod-resources/` + pod + `-pod-\d+`).Find(files.Data(manifestOf(pod)))
		revisions.Folders = append(revisions.Folders, string(revision))
		if revision == nil {
			b.Lacks = append(b.Lacks, "the resources of "+pod+", since no "+manifestOf(pod)+" names them")
		}
	}
	if files, err = backup.Fetch(ctx, session, revisions); err != nil {
		return nil, err
	}
	for _, folder := range revisions.Folders {
		if folder != "" && len(files.Below(folder)) == 0 {
			b.Lacks = append(b.Lacks, folder)
		}
	}
	keys := &backup.Named{Setting: "kube-apiserver --encryption-provider-config"}
	keys.Path = path.Join(revisions.Folders[0], "secrets/encryption-config/encryption-config")
	keys.Found = files[keys.Path]
	b.Add(backup.NamedFiles{keys})

	var packed bytes.Buffer
	resources := backup.NewWriter(&packed, taken)
	err = errors.Join(resources.Add(files.Below(kubernetesDir)), resources.Close())
	b.Files["static_kuberesources_"+stamp+".tar.gz"] = &backup.File{Mode: 0o600, Data: packed.Bytes()}
	return b, err
}
