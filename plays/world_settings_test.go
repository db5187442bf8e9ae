package plays

import (
	"strings"
	"testing"

	"muster/cluster"
)

// settingsIn are those of a member that would found a cluster without its data.
func settingsIn(file, name, address string) cluster.EtcdSettings {
	return cluster.EtcdSettings{
		File: file, InitialFile: file, Name: name, PeerAddress: address, PeerURLs: []string{cluster.DefaultPeerURL(address)},
		Image: "images.test:5000/etcd:3.6.4-0",
	}
}

// asBackupOf turns an archive of k0s into one of kubeadm, from a node that was told its name.
func asBackupOf(distribution cluster.Distribution, file *cluster.Snapshot) {
	if file.Distribution = distribution; distribution == cluster.Kubeadm && file.Controller != nil {
		file.Controller = &cluster.Host{
			ID: "the backup", Hostname: "old-1", Setup: &cluster.Setup{}, Pod: cluster.Pod{APIImage: "kube-apiserver:v1.34.4"},
			Etcd: cluster.Etcd{DataDir: "/etcd", Settings: settingsIn("/etcd.yaml", "cp-1", "198.51.100.1")},
		}
	}
}

// happenToSettings applies `set hN WHAT VALUE`, on kubeadm or plain etcd.
func (w *world) happenToSettings(t *testing.T, words []string) bool {
	t.Helper()
	if words[0] != "set" {
		return false
	}
	n := w.nodes[number(t, strings.TrimPrefix(words[1], "h"))-1]
	h, value := &n.host, words[3]
	settings := &h.Etcd.Settings
	event, ok := map[string]func(){
		"image":      func() { settings.Image = value },
		"name":       func() { settings.Name = value },
		"address":    func() { settings.PeerURLs = []string{cluster.DefaultPeerURL(value)} },
		"other-path": func() { settings.OtherPathInPod = true },
		"initial":    func() { settings.InitialCluster = value },
		"mount":      func() { h.Vitals.FileSystems[0].Mount = value },
		"existing":   func() { settings.Existing = true },
		"fenced":     func() { h.Pod.Kubelet.Active, h.Pod.Kubelet.Enabled = false, false },
		"default-id": func() { n.ID = 0x8e9e05c52164694d },
		"external":   func() { h.Pod.ExternalEtcd = true },
		"finds-no-peer": func() {
			n.crashing, h.Etcd.NoLog = true, true
			h.Vitals.Exit = cluster.Exit{Program: "etcd", Line: "cannot fetch cluster info from peer urls", Repeated: true}
		},
		"listed":      func() { n.unlisted = false },
		"wal-dir":     func() { settings.SeparateLog = true },
		"uneditable":  func() { settings.Uneditable = "it finds its peers by discovery" },
		"forced":      func() { h.Vitals.ForcedBy = settings.File },
		"cluster-api": func() { h.Pod.ClusterAPI = true },
		"next-etcd":   func() { n.files.check.Etcd = value },
		"next-api":    func() { n.files.check.APIServer = value },
		"no-files":    func() { *settings, h.Pod, h.Etcd.CA = cluster.EtcdSettings{}, cluster.Pod{Kubelet: h.Pod.Kubelet}, "" },
	}[words[2]]
	if ok {
		event()
	}
	return ok
}
