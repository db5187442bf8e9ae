package plays

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
)

// happenToPlane applies an event about the control plane beyond etcd's membership.
func (n *node) happenToPlane(t *testing.T, verb, value string) bool {
	t.Helper()
	h := &n.host
	event, ok := map[string]func(){
		"unmount": func() {
			h.Unmounted = []cluster.Mount{{Point: "/k0s", ListedIn: "/etc/fstab", Manual: value == "noauto"}}
		},
		"api-fails": func() {
			h.Vitals.API, h.Vitals.Serving = cluster.NotReady, cluster.Serving{Failing: []string{value}, AgeSeconds: 3600}
		},
		"api-age":     func() { h.Vitals.Serving.AgeSeconds = number(t, value) },
		"api-unknown": func() { h.Vitals.Serving.Unknown = strings.ReplaceAll(value, "_", " ") },
		"not-running": func() {
			program, line, _ := strings.Cut(strings.ReplaceAll(value, "_", " "), ",")
			h.Vitals.Stopped, h.Vitals.SettledSeconds = []cluster.Exit{{Program: program, Line: line}}, 3600
		},
		"settled-for":  func() { h.Vitals.SettledSeconds = number(t, value) },
		"bad-manifest": func() { h.Pod.BadManifests = []string{value} },
		"stopping":     func() { h.Service.Stopping = true },
		"rejects":      func() { h.Vitals.Serving.Rejection = strings.ReplaceAll(value, "_", " ") },
		"locked":       func() { h.Vitals.Locked = true },
		"inhibit":      func() { h.Boot.Inhibitor = value },
		"node": func() {
			h.Vitals.Node = &cluster.NodeStatus{
				Name: h.Hostname, Ready: value == "ready" || value == "stale", Current: value != "stale", KubeletSeconds: 3600,
			}
			if !h.Vitals.Node.Ready {
				h.Vitals.Node.Why = value
			}
		},
		"kubelet-age": func() { h.Vitals.Node.KubeletSeconds = number(t, value) },
		"frozen":      func() { h.Vitals.Process.Frozen, n.hung = true, true },
		"still-votes": func() { n.stillVotes = true },
		"hang":        func() { n.hung = true },
		"etcd-age":    func() { h.Vitals.Process.AgeSeconds = number(t, value) },
		"killed":      func() { h.Vitals.Exit.Killed, h.Vitals.Exit.ForMemory = true, value },
		// The value gives the state of the way to h1, h2 and so on.
		"paths": func() {
			h.Vitals.Paths, h.Vitals.Process.AgeSeconds = nil, 3600
			for i, state := range strings.Split(value, ",") {
				url := fmt.Sprintf("https://192.0.2.%d:2380", i+1)
				h.Vitals.Paths = append(h.Vitals.Paths, cluster.PeerPath{URL: url, State: cluster.PathState(state)})
			}
		},
		// This comes after paths.
		"without-tls": func() {
			n.PeerURLs = []string{strings.Replace(n.PeerURL(), "https", "http", 1)}
			for i := range h.Vitals.Paths {
				h.Vitals.Paths[i].URL = strings.Replace(h.Vitals.Paths[i].URL, "https", "http", 1)
			}
		},
		"joining": func() {
			path, failure, _ := strings.Cut(value, ",")
			h.Etcd.HasData, n.member = false, false
			h.K0s.Join = &cluster.JoinAttempt{URL: "https://192.0.2.1:9443", Path: cluster.PathState(path), Error: failure}
		},
		"api-flag":    func() { h.K0s.Flags = map[cluster.Component][]string{cluster.APIServer: {value, "v"}} },
		"gates":       func() { h.K0s.FeatureGates = strings.Split(value, ",") },
		"v1-profile":  func() { h.K0s.CgroupV1Profiles = []string{value} },
		"shared":      n.giveKeys,
		"odd-key":     func() { n.replaceKey(cluster.KeyName(value), "another", false) },
		"key-on-disk": func() { n.replaceKey(cluster.KeyName(value), "another", true) },
		"third-key":   func() { n.replaceKey(cluster.KeyName(value), "third", false) },
		"rotate-key":  func() { h.Shared.Key(cluster.KeyName(value)).Public = []cluster.Fingerprint{"next", "usual"} },
		"lose-key":    func() { h.Shared.Key(cluster.KeyName(value)).Private = "" },
		"setting":     func() { n.set(value) },
		"started":     func() { h.Shared.AgeSeconds = int(span(t, value).Seconds()) },
		"spare-disk":  func() { n.setup.Unmounted = []cluster.Mount{{Point: value, ListedIn: "/etc/fstab"}} },
	}[verb]
	if ok {
		event()
	}
	return ok
}

// giveKeys also makes the host's settings known, with none that is worth keeping.
func (n *node) giveKeys() {
	n.host.Shared = cluster.Shared{Running: true, OnDisk: true, Source: "k0s.yaml", AgeSeconds: 86400}
	for _, name := range []cluster.KeyName{cluster.KubernetesCA, cluster.TokenKey, cluster.EtcdCA} {
		n.host.Shared.Keys = append(n.host.Shared.Keys, cluster.SharedKey{
			Name: name, File: "/pki/" + string(name) + ".crt", KeyFile: "/pki/" + string(name) + ".key",
			Public: []cluster.Fingerprint{"usual"}, Private: "usual",
		})
	}
}

func (n *node) replaceKey(name cluster.KeyName, by string, unloaded bool) {
	key := n.host.Shared.Key(name)
	key.Public, key.Private, key.Unloaded = []cluster.Fingerprint{cluster.Fingerprint(by)}, cluster.Digest(by), unloaded
	if name == cluster.EtcdCA {
		n.host.Etcd.CA, n.hung = cluster.Fingerprint(by), true
	}
}

// set takes NAME,RUNNING,ON-DISK. The name "secrets" stands for the file with the key for Secrets.
func (n *node) set(value string) {
	fields := strings.Split(value, ",")
	s := cluster.SharedSetting{Name: fields[0], Running: fields[1], OnDisk: fields[2], Written: true, Pending: fields[1] != fields[2]}
	if s.Name == "secrets" {
		s.Name, s.Hidden, s.File = "spec.api --encryption-provider-config", true, "/k0s/key.yaml"
		s.OnDisk = strings.Replace(s.OnDisk, "missing", cluster.MissingFile, 1)
	}
	same := func(other cluster.SharedSetting) bool { return other.Name == s.Name }
	n.host.Shared.Settings = append(slices.DeleteFunc(slices.Clone(n.host.Shared.Settings), same), s)
}
