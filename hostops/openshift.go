package hostops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"muster/cluster"
)

const daemonPrefix = "machineconfiguration.openshift.io/"

func readOpenShift(h *cluster.Host, found answers) {
	h.Distribution, h.Addresses, h.Worker = cluster.OpenShift, readAddresses(found), found.line("worker", 0) == "openshift"
	h.Pod = cluster.Pod{Manifest: found.line("manifest", 0), Version: found.line("openshift", 0)}
	h.Daemon = cluster.Daemon{Boot: cluster.StartID(found.line("openshift", 1)), Forced: found.has("forced")}
	if !h.Worker {
		h.Pod.Kubeconfig = found.line("openshift", 2)
		readEtcd(&h.Etcd, found)
	}
}

// readPlatform wants every list, or the API's word that it has no such thing:
// a Machine that could not be seen must not pass for one that is gone.
func readPlatform(from cluster.HostID, found answers) cluster.Listing {
	if !found.has("nodes") {
		return cluster.Listing{}
	}
	var problem error
	list := func(name string, optional bool) (items []kubeObject) {
		switch a := found[name]; {
		case problem != nil || optional && a.notFound():
		case a.exit != 0:
			problem = errors.New(a.complaint())
		default:
			items, problem = decodeList(a.stdout)
		}
		return items
	}
	platform := &cluster.Platform{}
	for _, o := range list("nodes", false) {
		platform.Nodes = append(platform.Nodes, o.node())
	}
	for _, o := range list("operator", false) {
		if o.Metadata.Name == "cluster" {
			platform.Operator = o.operator()
			platform.Operator.RedeployPending = o.Spec.Redeploy != "" && o.Spec.Redeploy != revisedReason(found)
		}
	}
	for _, o := range list("secrets", false) {
		platform.Secrets = append(platform.Secrets, o.resource(cluster.KindSecret))
	}
	for _, o := range list("machines", true) {
		if machine := o.machine(); o.Metadata.Labels["machine.openshift.io/cluster-api-machine-role"] == "master" {
			machine.BareMetal = o.Spec.Provider == "BareMetalMachineProviderSpec"
			platform.Machines = append(platform.Machines, machine)
		}
	}
	platform.MachineSet = slices.ContainsFunc(list("machine-sets", true), func(o kubeObject) bool { return o.Spec.State == "Active" })
	if problem != nil {
		return cluster.Listing{Problem: problem.Error()}
	}
	return cluster.Listing{From: from, Unsupported: true, OpenShift: platform}
}

// revisedReason is empty if the latest revision could not be read. That does not
// spoil the listing, since the quorum guard must be put back even then.
func revisedReason(found answers) string {
	var reason string
	if a := found["revised-reason"]; a.exit != 0 || json.Unmarshal(a.stdout, &reason) != nil {
		return ""
	}
	return reason
}

func (o kubeObject) node() cluster.Node {
	daemon := func(key string) string { return printable(o.Metadata.Annotations[daemonPrefix+key]) }
	_, ready := o.condition("Ready", "True")
	node := cluster.Node{
		Resource: o.resource(cluster.KindNode), Addresses: o.addresses(), Ready: ready,
		Master:        o.labelled("node-role.kubernetes.io/master") || o.labelled("node-role.kubernetes.io/control-plane"),
		CurrentConfig: daemon("currentConfig"), DesiredConfig: daemon("desiredConfig"),
		State: cluster.DaemonState(daemon("state")), Reason: daemon("reason"),
	}
	if request := daemon("desiredDrain"); request != daemon("lastAppliedDrain") {
		node.PendingDrain = request
	}
	return node
}

func (o kubeObject) operator() cluster.Operator {
	operator := cluster.Operator{Redeploy: printable(o.Spec.Redeploy), OtherOverrides: len(o.Spec.Overrides)}
	if guard, set := o.Spec.Overrides[cluster.GuardOverride]; set {
		operator.Guard, operator.OtherOverrides = printable(string(guard)), len(o.Spec.Overrides)-1
	} else if o.Spec.Overrides != nil {
		operator.Guard = "null"
	}
	// The note goes back into a patch, so it must be one JSON value and no more.
	if was := printable(o.Metadata.Annotations[cluster.GuardAnnotation]); o.annotated(cluster.GuardAnnotation) {
		if operator.GuardWas = &was; !json.Valid([]byte(cmp.Or(was, "null"))) {
			was = "null"
		}
	}
	return operator
}

// SaveMachine writes a copy of a Machine, under a new name and without what ties
// it to its instance, to a file on the host.
func (c *Changer) SaveMachine(ctx context.Context, host cluster.Host, machine, newName, path string) error {
	if !resourceName.MatchString(machine) {
		return fmt.Errorf("%q names no Machine", machine)
	}
	found, err := c.change(ctx, host, apiLimit, inputs{"source": cluster.KindMachine.Path(machine), "name": newName, "path": path},
		"change() { ask save save_machine; }")
	return result(found, err, "save")
}

// ForceReboot has the machine-config daemon apply its config anew and reboot the node.
func (c *Changer) ForceReboot(ctx context.Context, host cluster.Host) error {
	found, err := c.change(ctx, host, fileLimit, nil, "change() { ask force touch /run/machine-config-daemon-force; }")
	return result(found, err, "force")
}
