package kubeadm

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

const (
	kubernetesDir = "/etc/kubernetes"
	manifestsDir  = kubernetesDir + "/manifests"
)

// controlPlane is what kubeadm writes for a control plane. The rest of its folder may hold logs, and whole copies of etcd's data.
var controlPlane = backup.Selection{
	Folders: []string{kubernetesDir + "/pki", manifestsDir},
	Files: []string{
		kubernetesDir + "/admin.conf", kubernetesDir + "/super-admin.conf", kubernetesDir + "/kubelet.conf",
		kubernetesDir + "/controller-manager.conf", kubernetesDir + "/scheduler.conf",
		"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env",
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
	manifests := files.Below(manifestsDir)
	// A node with an etcd of its own and no API server is part of an external etcd.
	b.EtcdOnly = true
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		var pod staticPod
		// The kubelet passes over hidden files and folders too, and over what is no pod.
		if strings.HasPrefix(name, ".") || strings.Contains(name, "/") || yaml.Unmarshal(manifests.Data(name), &pod) != nil {
			continue
		}
		for _, c := range pod.Spec.Containers {
			named, err := pod.named(c).Read(ctx, session, backup.Reading{OnHost: func(file string) string { return pod.onHost(c, file) }})
			if err != nil {
				return nil, err
			}
			b.Add(named)
			b.EtcdOnly = b.EtcdOnly && c.Name != "kube-apiserver"
		}
	}
	return b, nil
}

type staticPod struct {
	Spec struct {
		Containers []container `yaml:"containers"`
		Volumes    []struct {
			Name     string `yaml:"name"`
			HostPath struct {
				Path string `yaml:"path"`
			} `yaml:"hostPath"`
		} `yaml:"volumes"`
	} `yaml:"spec"`
}

type container struct {
	Name    string   `yaml:"name"`
	Command []string `yaml:"command"`
	Args    []string `yaml:"args"`
	Mounts  []struct {
		Name string `yaml:"name"`
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// named gives the paths as the container sees them. It adds the key beside each certificate, since no flag names that of a CA.
func (pod staticPod) named(c container) (named backup.NamedFiles) {
	words := slices.Concat(c.Command, c.Args)
	named.AddFlags(c.Name, words[min(1, len(words)):])
	for _, n := range slices.Clone(named) {
		// A file that no volume brings is part of the image.
		n.Needed = n.Needed && pod.mounted(c, n.Path) != ""
		if stem, isCertificate := strings.CutSuffix(n.Path, ".crt"); isCertificate {
			named = append(named, &backup.Named{Setting: n.Setting + " > its key", Path: stem + ".key"})
		}
	}
	for _, mount := range c.Mounts {
		// A volume that a flag names is there already, or else is a log.
		if file := path.Clean(mount.Path); !strings.Contains(strings.Join(words, " ")+" ", file+" ") && path.Ext(file) != ".log" {
			named = append(named, &backup.Named{Setting: c.Name + " volume " + mount.Name, Path: file})
		}
	}
	return named
}

// mounted returns the host's path for one of the container, by the deepest mount. It is empty if no hostPath has the file.
func (pod staticPod) mounted(c container, file string) (onHost string) {
	deepest := 0
	for _, mount := range c.Mounts {
		folder := path.Clean(mount.Path)
		rest, isBelow := strings.CutPrefix(file+"/", folder+"/")
		for _, volume := range pod.Spec.Volumes {
			if isBelow && volume.Name == mount.Name && volume.HostPath.Path != "" && len(folder) > deepest {
				onHost = path.Join(volume.HostPath.Path, rest)
				deepest = len(folder)
			}
		}
	}
	return onHost
}

func (pod staticPod) onHost(c container, file string) string {
	return cmp.Or(pod.mounted(c, file), file)
}
