package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
)

// This file is what surrounds etcd on kubeadm and OpenShift, as far as the plays
// need it: Cluster API, the etcd operator and the machine-config daemon.

const (
	etcdManifest   = "/etc/kubernetes/manifests/etcd.yaml"
	renderedConfig = "rendered-master-1"
)

// become turns a healthy k0s cluster into another distribution's.
func (w *world) become(distribution cluster.Distribution, version string) {
	w.distribution = distribution
	w.version = version
	for _, m := range w.machines {
		w.addMachine(m.name, m.address)
		w.register(m)
	}
}

func (w *world) resource(kind cluster.Kind, name string) cluster.Resource {
	return cluster.Resource{Kind: kind, Name: name, UID: cluster.UID(fmt.Sprint(name, "-", len(w.changes)))}
}

func (w *world) addMachine(name, address string) {
	w.platform.Machines = append(w.platform.Machines, cluster.Machine{
		Resource: w.resource(cluster.KindMachine, name), Node: name, Addresses: []string{address},
	})
}

// register gives a machine its Node and its secrets.
func (w *world) register(m *fakeMachine) {
	w.platform.Nodes = append(w.platform.Nodes, cluster.Node{
		Resource: w.resource(cluster.KindNode, m.name), Master: true, Addresses: []string{m.address},
		CurrentConfig: renderedConfig, DesiredConfig: renderedConfig, State: cluster.DaemonDone,
	})
	for _, prefix := range []string{"etcd-peer-", "etcd-serving-", "etcd-serving-metrics-"} {
		w.platform.Secrets = append(w.platform.Secrets, w.resource(cluster.KindSecret, prefix+m.name))
	}
}

func (w *world) node(name string) *cluster.Node {
	return &w.platform.Nodes[slices.IndexFunc(w.platform.Nodes, func(n cluster.Node) bool { return n.Name == name })]
}

func (w *world) machineNamed(name string) *fakeMachine {
	return w.machines[slices.IndexFunc(w.machines, func(m *fakeMachine) bool { return m.name == name })]
}

func (w *world) copyOfPlatform() *cluster.Platform {
	platform := w.platform
	platform.Machines = slices.Clone(platform.Machines)
	platform.Secrets = slices.Clone(platform.Secrets)
	platform.Nodes = slices.Clone(platform.Nodes)
	for i, n := range platform.Nodes {
		platform.Nodes[i].Ready = !w.machineNamed(n.Name).poweredOff
	}
	return &platform
}

func (w *world) probePod(m *fakeMachine, host *cluster.Host) {
	host.Pod = cluster.Pod{Version: w.version, Kubeconfig: "/kubeconfig"}
	if !m.noManifest {
		host.Pod.Manifest = etcdManifest
		host.Pod.MemberName = m.name
		host.Pod.PeerAddress = m.address
	}
	if w.distribution == cluster.OpenShift {
		host.Daemon = cluster.Daemon{Boot: cluster.StartID(fmt.Sprint("boot-", m.boots)), Forced: m.forced}
	}
}

func (worldHost) MachineConfig(context.Context, cluster.Host, string) (*hostops.MachineConfig, error) {
	return &hostops.MachineConfig{}, nil
}

func (h worldHost) Compare(_ context.Context, host cluster.Host, _ *hostops.MachineConfig) cluster.Daemon {
	h.enter()
	defer h.leave()
	host.Daemon.Config = renderedConfig
	host.Daemon.Drifted = slices.Clone(h.machine.drifted)
	return host.Daemon
}

func (h *worldChanger) doOnPlatform(o op.Op) error {
	switch o := o.(type) {
	case op.Manage:
		return h.send(strings.Join(o.Args, " "), func(*fakeMachine) { h.remediate(o.Args[1]) })
	case op.CallAPI:
		return h.send(strings.Join(o.Args, " "), func(m *fakeMachine) { h.callAPI(m, o.Args) })
	case op.RestoreFile:
		return h.send("restore "+o.Path, func(m *fakeMachine) {
			m.drifted = slices.DeleteFunc(m.drifted, func(f cluster.File) bool { return f.Path == o.Path })
			h.wakeDaemon(m)
		})
	case op.ForceReboot:
		return h.send("force a reboot", h.forceReboot)
	default:
		panic(fmt.Sprintf("the world cannot do a %T", o))
	}
}

func (w *world) callAPI(on *fakeMachine, args []string) {
	last := args[len(args)-1]
	switch args[0] {
	case "patch":
		w.patchOperator(last)
	case "annotate":
		name := strings.TrimPrefix(args[1], "node/")
		_, w.node(name).DesiredConfig, _ = strings.Cut(last, "=")
		w.wakeDaemon(w.machineNamed(name))
	case "create":
		if !slices.Contains(on.files, last) {
			w.harm("creates a Machine from %s, which it has not saved", last)
		}
		w.provision(strings.TrimSuffix(last[strings.LastIndex(last, "/")+1:], ".json"))
	default:
		w.harm("calls the API with %q", args)
	}
}

// remediate is Cluster API, which replaces no Machine while etcd has a learner.
func (w *world) remediate(target string) {
	i := slices.IndexFunc(w.platform.Machines, func(m cluster.Machine) bool { return strings.HasSuffix(target, "/"+m.Name) })
	old := &w.platform.Machines[i]
	old.Remediating = true
	w.judgeUnused(old.Resource, old.Addresses[0])
	noLearner := func() bool {
		return !slices.ContainsFunc(w.real.members, func(m cluster.Member) bool { return m.Learner })
	}
	w.when(noLearner, 30*time.Second, func() { w.deleteMachine(i, true) })
}

func (w *world) judgeUnused(r cluster.Resource, address string) {
	if slices.ContainsFunc(w.real.members, func(m cluster.Member) bool { return m.PeerAddress() == address }) {
		w.harm("does away with %s, which a current member needs", r)
	}
}

func (w *world) deleteOnPlatform(r cluster.Resource) {
	p := &w.platform
	for _, m := range w.machines {
		if strings.HasSuffix(r.Name, m.name) {
			w.judgeUnused(r, m.address)
		}
	}
	p.Nodes = slices.DeleteFunc(p.Nodes, func(n cluster.Node) bool { return n.Resource == r })
	p.Secrets = slices.DeleteFunc(p.Secrets, func(secret cluster.Resource) bool { return secret == r })
	if i := slices.IndexFunc(p.Machines, func(m cluster.Machine) bool { return m.Resource == r }); i >= 0 {
		w.deleteMachine(i, p.MachineSet)
	}
}

func (w *world) deleteMachine(i int, replace bool) {
	w.platform.Machines[i].Deleting = true
	w.after(30*time.Second, func() {
		w.platform.Machines = slices.DeleteFunc(w.platform.Machines, func(m cluster.Machine) bool { return m.Deleting })
		if replace {
			w.provision("node-new")
		}
	})
}

// provision makes a machine, which the inventory does not list.
func (w *world) provision(name string) {
	m := &fakeMachine{enabled: true, name: name, address: "192.0.2.50", site: w.machines[0].site, serial: len(w.machines) + 1}
	w.addMachine(name, m.address)
	w.after(time.Minute, func() {
		w.machines = append(w.machines, m)
		w.register(m)
		w.installEtcd(m)
	})
}

// installEtcd adds a learner and then promotes it, as kubeadm and the etcd operator do.
func (w *world) installEtcd(m *fakeMachine) {
	hasQuorum := func() bool { return w.hasMajority(w.real, nil, 0) }
	w.when(hasQuorum, 20*time.Second, func() {
		if m.data != nil {
			w.harm("has etcd deployed over the old data on %s", m.name)
		}
		id := w.add(w.real, m.address, true)
		if w.replacementSticks {
			return
		}
		w.when(hasQuorum, 20*time.Second, func() {
			w.real.member(id).Learner = false
			m.ca = w.real.ca
			m.data = &memberData{etcdCluster: w.real, member: id}
			m.noManifest = false
			w.start(m)
		})
	})
}

func (w *world) patchOperator(text string) {
	var patch struct {
		Metadata struct{ Annotations map[string]*string }
		Spec     struct {
			UnsupportedConfigOverrides map[string]json.RawMessage
			ForceRedeploymentReason    string
		}
	}
	if err := json.Unmarshal([]byte(text), &patch); err != nil {
		w.harm("sends a patch that is no JSON: %v", err)
	}
	operator := &w.platform.Operator
	if was, patched := patch.Metadata.Annotations[cluster.GuardAnnotation]; patched {
		operator.GuardWas = was
		operator.Guard = string(patch.Spec.UnsupportedConfigOverrides[cluster.GuardOverride])
	}
	if reason := patch.Spec.ForceRedeploymentReason; reason == "" || reason == operator.Redeploy {
		return
	}
	operator.Redeploy = patch.Spec.ForceRedeploymentReason
	operator.RedeployPending = true
	// With a member missing, the operator makes a revision only while its guard is off.
	w.when(func() bool { return operator.Guard == "true" }, 20*time.Second, func() {
		operator.RedeployPending = false
		for _, m := range w.machines {
			if !m.isMember() {
				w.installEtcd(m)
			}
		}
	})
}

func (w *world) degrade(m *fakeMachine, reason string) {
	w.node(m.name).State = cluster.DaemonDegraded
	w.node(m.name).Reason = reason
}

// wakeDaemon has the machine-config daemon say Done, once it has nothing to object to.
func (w *world) wakeDaemon(m *fakeMachine) {
	content := func() bool { return len(m.drifted) == 0 && w.node(m.name).DesiredConfig != "" }
	w.when(content, 20*time.Second, func() {
		w.node(m.name).State = cluster.DaemonDone
		w.node(m.name).Reason = ""
	})
}

func (w *world) forceReboot(m *fakeMachine) {
	w.judgeRestart(m)
	m.forced = true
	w.after(10*time.Second, func() {
		m.forced = false
		w.node(m.name).PendingDrain = "drain-" + renderedConfig
	})
	w.after(40*time.Second, func() {
		m.poweredOff = true
		w.stop(m)
	})
	w.after(2*time.Minute, func() {
		m.poweredOff = false
		m.boots++
		w.node(m.name).PendingDrain = ""
		w.start(m)
		w.wakeDaemon(m)
	})
}
