package kubeadm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

const (
	kubernetesDir = "/etc/kubernetes"
	manifestsDir  = kubernetesDir + "/manifests"
	adminConf     = kubernetesDir + "/admin.conf"
	kubeletConf   = kubernetesDir + "/kubelet.conf"
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	kubeletFlags  = "/var/lib/kubelet/kubeadm-flags.env"
)

var (
	kubernetesPrograms   = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	controlPlanePrograms = append([]string{"etcd"}, kubernetesPrograms...)
)

func manifestOf(program string) string { return manifestsDir + "/" + program + ".yaml" }

// reportedManifests are by their path on the host.
func reportedManifests(found script.Answers) backup.Files {
	files := backup.Files{}
	for file, content := range probe.HeadedFiles(found["manifests"].Stdout) {
		files[file] = &backup.File{Data: content}
	}
	return files
}

// parsePod always returns a pod with a container, which is empty if the text is not valid.
func parsePod(text []byte) (pod staticPod, isValid bool) {
	if yaml.Unmarshal(text, &pod) == nil && len(pod.Spec.Containers) > 0 {
		return pod, true
	}
	pod = staticPod{}
	pod.Spec.Containers = make([]container, 1)
	return pod, false
}

// A podContainer is a container, with its pod and that pod's manifest.
type podContainer struct {
	container
	pod      staticPod
	manifest string
}

// containersIn passes over hidden files and folders, and over what is no pod, as the kubelet does.
func containersIn(files backup.Files) (all []podContainer) {
	manifests := files.Below(manifestsDir)
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		pod, isValid := parsePod(manifests.Data(name))
		for i := 0; isValid && !strings.HasPrefix(name, ".") && !strings.Contains(name, "/") && i < len(pod.Spec.Containers); i++ {
			all = append(all, podContainer{pod.Spec.Containers[i], pod, manifestsDir + "/" + name})
		}
	}
	return all
}

// words are those of the first container, which is the only one that kubeadm writes.
func (pod staticPod) words() []string { return pod.Spec.Containers[0].words() }

func (c container) words() []string { return slices.Concat(c.Command, c.Args) }

// flag returns the last value of a flag, which may be the word after it.
func (c container) flag(name string) (value string) {
	words := c.words()
	for i, word := range words {
		if given, isIt := strings.CutPrefix(word, "--"+name+"="); isIt {
			value = given
		} else if word == "--"+name && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value
}

// containerOf is the first of a program's static pod among the files. It is empty if there is none.
func containerOf(files backup.Files, program string) container {
	pod, _ := parsePod(files.Data(manifestOf(program)))
	return pod.Spec.Containers[0]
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
	Name  string `yaml:"name"`
	Image string `yaml:"image"`
	Env   []struct {
		Name string `yaml:"name"`
	} `yaml:"env"`
	Command []string `yaml:"command"`
	Args    []string `yaml:"args"`
	Mounts  []struct {
		Name string `yaml:"name"`
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// named gives the paths as the container sees them. It adds the key beside each certificate, since no flag names that of a CA.
func (pod staticPod) named(c container) (named backup.NamedFiles) {
	words := c.words()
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
