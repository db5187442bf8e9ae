package plays

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
)

// daemonReasons are what the machine-config daemon writes on a node that it degrades.
var daemonReasons = map[string]string{
	"just-started": "machineconfiguration.openshift.io/desiredConfig annotation not found on node 'cp-1'",
	"running":      `machineconfig.machineconfiguration.openshift.io "" not found`,
	"running-4.16": `missing MachineConfig  machineconfig.machineconfiguration.openshift.io "" not found`,
	"drain":        "failed to drain node: cp-1 after 1 hour",
	"deleted":      `missing MachineConfig old machineconfig.machineconfiguration.openshift.io "old" not found`,
}

// become turns a k0s world into another distribution's, with a Machine for each host.
func (w *world) become(distribution cluster.Distribution, version string) {
	w.objects, w.noCRD = nil, true
	platform := &cluster.Platform{Configs: map[string]bool{"rendered": true, "rendered-2": true}}
	for _, n := range w.nodes {
		h := &n.host
		h.Distribution, h.K0s, h.Service, h.Etcd.DataDir = distribution, cluster.Controller{}, cluster.Service{}, "/etcd"
		h.Pod, h.Daemon = cluster.Pod{Manifest: "/etcd.yaml", Version: version,
			Kubeconfig: "conf"}, cluster.Daemon{Boot: "first", Config: "rendered"}
		if distribution == cluster.Kubeadm {
			h.Pod.Kubelet = cluster.Service{Init: cluster.Systemd, Active: true, Enabled: true, Start: "first"}
			h.Pod.PeerAddress = h.Address
			h.Etcd.Settings = settingsIn(h.Pod.Manifest, n.Name, h.Address)
			h.Vitals.Process.Start = "first"
		}
		resource := func(kind cluster.Kind, prefix string) cluster.Resource {
			return cluster.Resource{Kind: kind, Name: prefix + h.Hostname, UID: "u1"}
		}
		platform.Nodes = append(platform.Nodes, cluster.Node{
			Resource: resource(cluster.KindNode, ""), Ready: true, Master: true, Addresses: h.Addresses,
			CurrentConfig: "rendered", DesiredConfig: "rendered", State: cluster.DaemonDone,
		})
		platform.Machines = append(platform.Machines,
			cluster.Machine{Resource: resource(cluster.KindMachine, "m-"), Addresses: h.Addresses})
		platform.Secrets = append(platform.Secrets, resource(cluster.KindSecret, "etcd-peer-"))
	}
	if distribution == cluster.OpenShift {
		w.platform = platform
	} else {
		w.management = &cluster.Management{Kubectl: []string{"kubectl"}, Cluster: "edge", Read: true, Machines: platform.Machines}
	}
}

// happenOnPlatform applies an event to the API of OpenShift or of Cluster API.
// One about a host's Node or Machine names it as hN.
func (w *world) happenOnPlatform(verb, subject, value string) bool {
	i := max(0, slices.IndexFunc(w.nodes, func(n *node) bool { return string(n.host.ID) == subject }))
	machines := func() []cluster.Machine {
		if w.platform != nil {
			return w.platform.Machines
		}
		return w.management.Machines
	}
	event, ok := map[string]func(){
		"kubeadm":       func() { w.become(cluster.Kubeadm, subject) },
		"openshift":     func() { w.become(cluster.OpenShift, "4.18") },
		"unmanaged":     func() { w.management = nil },
		"paused":        func() { w.management.Paused = true },
		"logged-out":    func() { w.management = &cluster.Management{Problem: "Unauthorized"} },
		"guard-off":     func() { w.platform.Operator.Guard, w.platform.Operator.GuardWas = "true", new(subject) },
		"guard-on":      func() { w.platform.Operator.Guard = "" },
		"forced":        func() { w.nodes[i].host.Daemon.Forced = true },
		"on-config":     func() { w.nodes[i].host.Daemon.Config = value },
		"worker-node":   func() { w.platform.Nodes[i].Master = false },
		"machine-set":   func() { w.platform.MachineSet = true },
		"no-config":     func() { w.platform.Configs = nil },
		"not-ready":     func() { w.platform.Nodes[i].Ready = false },
		"ready":         func() { w.platform.Nodes[i].Ready = true },
		"desired":       func() { w.platform.Nodes[i].DesiredConfig = value },
		"daemon":        func() { w.platform.Nodes[i].State = cluster.DaemonState(cmp.Or(value, "Degraded")) },
		"deleting":      func() { machines()[i].Deleting = true },
		"recreated":     func() { w.platform.Nodes[i].UID = "u2" },
		"current":       func() { w.platform.Nodes[i].CurrentConfig = value },
		"uncompared":    func() { w.nodes[i].host.Daemon.Config = "" },
		"machine-also":  func() { machines()[i].Addresses = append(slices.Clone(machines()[i].Addresses), value) },
		"bare-metal":    func() { machines()[i].BareMetal = true },
		"unwatched":     func() { machines()[i].Unwatched = "no check selects it" },
		"machine-at":    func() { machines()[i].Addresses = strings.Fields(value) },
		"reason":        func() { w.platform.Nodes[i].Reason = daemonReasons[value] },
		"pending-drain": func() { w.platform.Nodes[i].PendingDrain = value },
		"revision":      func() { w.platform.Operator.RedeployPending = false },
		"redeploy": func() {
			w.platform.Operator.Redeploy = subject
			w.platform.Operator.RedeployPending = true
		},
		"no-secrets":  func() { w.platform.Secrets = nil },
		"no-machines": func() { w.platform.Machines = nil },
		"remediating": func() { machines()[i].Remediating = true },
		"held-back":   func() { machines()[i].HeldBack = "the retries are used up" },
		"edit": func() {
			w.nodes[i].host.Daemon.Drifted = []cluster.File{{Path: "/etc/a", Difference: "has other content", Diff: []string{value}}}
		},
	}[verb]
	if ok {
		event()
	}
	return ok
}
