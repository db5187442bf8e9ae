// Package openshift finds, reads and changes an OpenShift node.
package openshift

import (
	_ "embed"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

var (
	//go:embed detect.sh
	detectScript string
	//go:embed probe.sh
	probeScript string
)

// Distribution is OpenShift 4.
var Distribution = probe.Distribution{
	Name:        cluster.OpenShift,
	Detection:   probe.Detection{Script: detectScript, Installed: "openshift_installed"},
	Script:      probe.PathScript("openshift_choose_paths", pathRules...) + listScript + probeScript,
	Read:        readHost,
	ReadListing: readPlatform,
	ListJob:     listJob,
	Evidence:    probe.StaticPodEvidence,
}

var pathRules = []probe.PathRule{
	// The CA moved in 4.17.
	{Variable: "ca_file", Candidates: []probe.Candidate{
		{From: "etcd_certs", Path: "/configmaps/etcd-all-bundles/server-ca-bundle.crt", If: probe.Exists},
		{From: "etcd_certs", Path: "/configmaps/etcd-serving-ca/ca-bundle.crt"},
	}},
	// Every master has the certificates of all masters, and any will do if none bears its own name.
	{Variable: "cert_file", Candidates: []probe.Candidate{
		{From: "own_peer_cert", If: probe.Exists},
		{From: "any_peer_cert", If: probe.Exists},
	}},
	{Variable: "etcd_dir", Candidates: []probe.Candidate{{Path: "/var/lib/etcd"}}},
	{Variable: "wal_dir"},
}

func readHost(h *cluster.Host, found script.Answers) {
	h.Distribution = cluster.OpenShift
	h.Worker = found.Has("openshift-worker")
	h.Pod = cluster.Pod{Manifest: found.Fact("manifest"), Version: found.Fact("version")}
	h.Daemon = cluster.Daemon{Boot: cluster.StartID(found.Fact("boot-id")), Forced: found.Has("forced")}
	if !h.Worker {
		h.Pod.Kubeconfig = found.Fact("kubeconfig")
		probe.ReadStaticPod(h, found)
	}
}
