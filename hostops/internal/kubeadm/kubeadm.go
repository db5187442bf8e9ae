// Package kubeadm finds and reads a kubeadm control-plane node, and talks to
// the Cluster API management cluster that may own its Machine.
package kubeadm

import (
	"bytes"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

var (
	//go:embed detect.sh
	detectScript string
	//go:embed api.sh
	apiScript string
	//go:embed pods.sh
	podsScript string
	//go:embed probe.sh
	probeScript string
)

// Distribution is kubeadm.
var Distribution = probe.Distribution{
	Name:        cluster.Kubeadm,
	Detection:   probe.Detection{Script: detectScript, Installed: "kubeadm_installed", Programs: "kubeadm_has_programs"},
	Script:      probe.PathScript("kubeadm_choose_paths", pathRules...) + podsScript + apiScript + probeScript,
	Read:        readHost,
	FollowUp:    readSettings,
	ReadListing: readListing,
	Evidence:    probe.StaticPodEvidence,
	Recheck:     recheck,
	NewMemory:   newMemory,
}

// pathRules go by the manifest's flags until [memory] knows better, because kubeadm mounts etcd's folders
// under the same paths as they have on the host.
var pathRules = []probe.PathRule{
	{Variable: "etcd_dir", Candidates: []probe.Candidate{
		{From: "volume_etcd_dir"}, {From: "manifest_etcd_dir"}, {From: "expected_etcd_dir"}, {Path: "/var/lib/etcd"},
	}},
	{Variable: "wal_dir", Candidates: []probe.Candidate{{From: "volume_wal_dir"}, {From: "manifest_wal_dir"}}},
	{Variable: "pki_dir", Candidates: []probe.Candidate{{From: "manifest_pki_dir"}, {Path: "/etc/kubernetes/pki/etcd"}}},
	{Variable: "ca_file", Candidates: []probe.Candidate{{From: "manifest_ca_file"}, {From: "pki_dir", Path: "/ca.crt"}}},
	{Variable: "cert_file", Candidates: []probe.Candidate{
		{From: "pki_dir", Path: "/healthcheck-client.crt", If: probe.Exists},
		{From: "pki_dir", Path: "/peer.crt"},
	}},
}

func readHost(h *cluster.Host, found script.Answers) {
	h.Distribution = cluster.Kubeadm
	h.Pod = cluster.Pod{
		Manifest:     found.Fact("manifest"),
		MemberName:   found.Fact("member-name"),
		Version:      found.Fact("version"),
		PeerAddress:  cluster.Member{PeerURLs: []string{found.Fact("peer-url")}}.PeerAddress(),
		ExternalEtcd: found.Has("external-etcd"),
		Kubelet:      readKubelet(found),
		APIServer:    found.Fact("api-server"),
		NoKubectl:    found.Has("no-kubectl"),
		ClusterAPI:   found.Has("cluster-api"),
	}
	h.Vitals.Serving.AgeSeconds = int(apiAge(h, found).Seconds())
	manifests := reportedManifests(found)
	readStopped(h, found, manifests)
	readBadManifests(h, found, manifests)
	if h.Pod.ExternalEtcd {
		h.External = &cluster.EtcdClient{
			CAFile: found.Fact("external-cafile"), CertFile: found.Fact("external-certfile"), KeyFile: found.Fact("external-keyfile"),
		}
		for endpoint := range strings.SplitSeq(string(found["external-etcd"].Stdout), ",") {
			h.External.Endpoints = append(h.External.Endpoints, script.Printable(endpoint))
		}
		return
	}
	probe.ReadStaticPod(h, found)
	h.Vitals.OldCertsLoaded = oldCertsLoaded(h, found)
	h.Etcd.Settings = etcdSettings(manifests)
	h.Pod.Runs = !h.Pod.Kubelet.Active && slices.ContainsFunc(controlPlanePrograms, func(program string) bool { return runs(found, program) })
	if logIsOlderThanKubelet(h, found) {
		h.Vitals.Exit = cluster.Exit{}
	}
}

// logIsOlderThanKubelet reports whether the kubelet has yet to start etcd. The last log may then be of other data, or of another manifest.
func logIsOlderThanKubelet(h *cluster.Host, found script.Answers) bool {
	seconds, err := strconv.ParseInt(found.Fact("log-written"), 10, 64)
	start, age := probe.ReadProcess(found, "kubelet-stat")
	return err == nil && start != "" && h.Vitals.Time.Sub(time.Unix(seconds, 0)) > age
}

func readKubelet(found script.Answers) cluster.Service {
	out, _ := found.Output("kubelet")
	shows := func(line string) bool { return slices.Contains(strings.Fields(string(out)), line) }
	if !shows("LoadState=loaded") {
		return cluster.Service{Unread: found.Has("kubelet") && !bytes.Contains(out, []byte("LoadState="))}
	}
	start, age := probe.ReadProcess(found, "kubelet-stat")
	return cluster.Service{
		Start: start, AgeSeconds: int(age.Seconds()),
		Init:    cluster.Systemd,
		Active:  !shows("ActiveState=inactive") && !shows("ActiveState=failed"),
		Enabled: shows("UnitFileState=enabled"),
	}
}

// apiAge is the time since the latest of the things that an API server needs a while to get over.
func apiAge(h *cluster.Host, found script.Answers) time.Duration {
	changed, _ := strconv.ParseInt(found.Fact("api-manifest-changed"), 10, 64)
	youngest := h.Vitals.Time.Sub(time.Unix(changed, 0)).Abs()
	for _, process := range []string{"api-stat", "etcd-stat"} {
		if start, age := probe.ReadProcess(found, process); start != "" {
			youngest = min(youngest, age)
		}
	}
	return youngest
}

// oldCertsLoaded goes by the scheduler and by kube-vip, which read their certificates only when they start.
// etcd and the API server take up a new one by themselves, so they show nothing.
// scheduler.conf dates the renewal for both, since people edit admin.conf for other reasons too.
func oldCertsLoaded(h *cluster.Host, found script.Answers) bool {
	seconds, err := strconv.ParseInt(found.Fact("scheduler-conf-written"), 10, 64)
	sinceWritten := h.Vitals.Time.Sub(time.Unix(seconds, 0))
	isOlder := func(pod string) bool {
		start, age := probe.ReadProcess(found, "stat-"+pod)
		return start != "" && age > sinceWritten+2*time.Second
	}
	return err == nil && h.Vitals.Offset != nil && sinceWritten >= 0 && (isOlder("kube-scheduler") || isOlder("kube-vip"))
}

// readListing needs no answers, since kubeadm keeps no objects for etcd's members.
func readListing(from cluster.HostID, _ script.Answers) cluster.Listing {
	return cluster.Listing{From: from, Unsupported: true}
}

// recheck asks the API server as nobody, since curl cannot read a kubeconfig.
func recheck(h *cluster.Host, _ script.Answers) probe.Recheck {
	r := probe.Recheck{Folders: []string{path.Dir(h.Pod.Manifest), "/etc/systemd/system/kubelet.service.d"}}
	if ca := h.Shared.Key(cluster.KubernetesCA); ca != nil {
		r.API = probe.APIClient{URL: h.Pod.APIServer, CAFile: ca.File}
	}
	return r
}
