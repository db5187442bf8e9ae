package kubeadm

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

const (
	initialCluster = "initial-cluster"
	initialState   = "initial-cluster-state"
	peerURLs       = "initial-advertise-peer-urls"
)

// etcdSettings is zero if etcd has no manifest.
func etcdSettings(manifests backup.Files) cluster.EtcdSettings {
	file := manifestOf("etcd")
	if manifests[file] == nil {
		return cluster.EtcdSettings{}
	}
	c := containerOf(manifests, "etcd")
	settings := cluster.EtcdSettings{
		File: file, InitialFile: file, Form: cluster.AsManifest, Uneditable: script.Printable(whyUneditable(manifests, c)),
		Name: script.Printable(c.flag("name")), Image: script.Printable(c.Image), SeparateLog: c.flag("wal-dir") != "",
		InitialCluster: script.Printable(c.flag(initialCluster)), Existing: c.flag(initialState) == "existing",
	}
	settings.NextDataDir = script.Printable(elsewhereOnHost(manifests, "data-dir"))
	settings.OtherPathInPod = settings.NextDataDir != "" || elsewhereOnHost(manifests, "wal-dir") != ""
	if urls := script.Printable(c.flag(peerURLs)); urls != "" {
		settings.PeerURLs = strings.Split(urls, ",")
	}
	return settings
}

// elsewhereOnHost returns the host's path for the folder that a flag of etcd names, or "" if the path is the same.
// A restore by hand often changes only the volume's path on the host.
func elsewhereOnHost(manifests backup.Files, flag string) string {
	pod, _ := parsePod(manifests.Data(manifestOf("etcd")))
	c := pod.Spec.Containers[0]
	if dir := path.Clean(c.flag(flag)); pod.onHost(c, dir) != dir {
		return pod.onHost(c, dir)
	}
	return ""
}

// copiesOfEtcd lists the other manifests of the same etcd. The kubelet would run any of them, and a copy would keep the old flags.
func copiesOfEtcd(manifests backup.Files) (copies []string) {
	dir := containerOf(manifests, "etcd").flag("data-dir")
	for _, c := range containersIn(manifests) {
		if c.manifest != manifestOf("etcd") && c.flag(peerURLs) != "" && c.flag("data-dir") == dir {
			copies = append(copies, c.manifest)
		}
	}
	return copies
}

func whyUneditable(manifests backup.Files, etcd container) string {
	if copies := copiesOfEtcd(manifests); len(copies) > 0 {
		return copies[0] + " is a second manifest of this etcd"
	}
	for _, variable := range etcd.Env {
		if strings.HasPrefix(variable.Name, "ETCD_INITIAL_") || variable.Name == "ETCD_CONFIG_FILE" {
			return "its manifest sets " + variable.Name
		}
	}
	if etcd.flag(peerURLs) == "" || etcd.flag("config-file") != "" {
		return "its manifest does not give etcd its settings as flags"
	}
	return ""
}

// setInitialCluster changes nothing else of a manifest, since the flags of etcd differ from one release to the next.
func setInitialCluster(manifest []byte, o op.SetInitialCluster) ([]byte, error) {
	var document yaml.Node
	if yaml.Unmarshal(manifest, &document) != nil {
		// The parser's error may quote a secret.
		return nil, errors.New("it is not valid YAML")
	}
	var lists []*yaml.Node
	if containers := child(child(&document, "spec"), "containers"); len(containers.Content) > 0 {
		lists = []*yaml.Node{child(containers.Content[0], "command"), child(containers.Content[0], "args")}
	}
	lists = slices.DeleteFunc(lists, func(list *yaml.Node) bool { return len(list.Content) == 0 })
	if len(lists) == 0 {
		return nil, errors.New("it has no container with flags")
	}
	setFlag(lists, initialState, "existing")
	if o.Members != "" {
		setFlag(lists, initialCluster, o.Members)
	}
	return rebuild.EncodeYAML(&document)
}

// child returns the value of a key in a mapping or a document, or an empty node.
func child(node *yaml.Node, key string) *yaml.Node {
	if node.Kind == yaml.DocumentNode && len(node.Content) > 0 {
		node = node.Content[0]
	}
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// setFlag changes every mention of a flag, or else appends it to the last list.
func setFlag(lists []*yaml.Node, name, value string) {
	mentioned := false
	for _, list := range lists {
		for i, word := range list.Content {
			if strings.HasPrefix(word.Value, "--"+name+"=") {
				word.Value, mentioned = "--"+name+"="+value, true
			} else if word.Value == "--"+name && i+1 < len(list.Content) {
				list.Content[i+1].Value, mentioned = value, true
			}
		}
	}
	if last := lists[len(lists)-1]; !mentioned {
		last.Content = append(last.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "--" + name + "=" + value})
	}
}
