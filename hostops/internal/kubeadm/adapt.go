package kubeadm

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/internal/op"
)

var (
	word   = regexp.MustCompile(`\S+`)
	nodeIP = regexp.MustCompile(`--node-ip=([^\s"']+)`)
	// A provider's ID is that of one machine.
	providerID      = regexp.MustCompile(`(?m)--provider-id=[^\s"']+|^providerID:.*\n`)
	certificateFile = regexp.MustCompile(`(?m)^\s*client-certificate: *(/\S+)`)
)

// An adaptation turns one node's files into another's.
type adaptation struct {
	op.Adaptation
	// oldName is that of the node whose files these are.
	oldName string
	issuers issuers
}

// adapt returns a node's files as another node would have them, with that node's name and addresses.
// It issues every certificate anew, so an old backup has none that has expired.
func adapt(model backup.Files, o op.RestoreFiles) (backup.Files, error) {
	files := backup.Files{}
	if model[manifestOf("etcd")] == nil {
		return files, nil
	}
	a := newAdaptation(model, o)
	for name, file := range model {
		files[name] = file
		if path.Dir(name) == manifestsDir || slices.Contains(controlPlane.Files, name) {
			files[name] = withData(file, []byte(a.rewrite(string(file.Data))))
		}
	}
	manifest, err := setInitialCluster(withDataAtItsFlag(files), op.SetInitialCluster{})
	if err != nil {
		return nil, fmt.Errorf("the manifest of etcd that it was to get: %w", err)
	}
	files[manifestOf("etcd")] = withData(model[manifestOf("etcd")], manifest)
	for _, name := range copiesOfEtcd(model) {
		delete(files, name)
	}
	return files, a.reissueAll(model, files)
}

// withDataAtItsFlag returns etcd's manifest, with the data at the same path on the host as in the container.
func withDataAtItsFlag(files backup.Files) []byte {
	text := files.Data(manifestOf("etcd"))
	elsewhere := etcdSettings(files).NextDataDir
	if elsewhere == "" {
		return text
	}
	volume := regexp.MustCompile(`(\bpath: *["']?)` + regexp.QuoteMeta(elsewhere) + `/?([\s"',}]|$)`)
	return volume.ReplaceAll(text, []byte("${1}"+containerOf(files, "etcd").flag("data-dir")+"${2}"))
}

// newAdaptation maps only the addresses that the old node's flags name as its own, since it may also have held the cluster's virtual one.
func newAdaptation(model backup.Files, o op.RestoreFiles) adaptation {
	etcd := containerOf(model, "etcd")
	a := adaptation{Adaptation: o.Adaptation, oldName: etcd.flag("name"), issuers: issuersIn(model)}
	a.Own = map[string]string{}
	others := []string{containerOf(model, "kube-apiserver").flag("advertise-address")}
	if match := nodeIP.FindSubmatch(model.Data(kubeletFlags)); match != nil {
		others = append(others, strings.Split(string(match[1]), ",")...)
	}
	for _, address := range others {
		a.Own[address] = cmp.Or(cluster.Closest(o.Addresses, address), o.PeerAddress)
	}
	a.Own[cluster.Member{PeerURLs: strings.Split(etcd.flag(peerURLs), ",")}.PeerAddress()] = o.PeerAddress
	delete(a.Own, "")
	return a
}

// rewrite replaces the name only where it stands for the node, since a node may be called etcd or kubernetes.
func (a adaptation) rewrite(text string) string {
	name := regexp.MustCompile(`(--name=|--hostname-override=|system:node:)` + regexp.QuoteMeta(a.oldName) + `($|[^\w.-])`)
	text = word.ReplaceAllStringFunc(text, a.RewriteUnlessShared)
	return name.ReplaceAllString(providerID.ReplaceAllString(text, ""), "${1}"+a.Hostname+"${2}")
}

func withData(file *backup.File, data []byte) *backup.File {
	changed := *file
	changed.Data = data
	return &changed
}
