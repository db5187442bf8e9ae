package openshift

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
)

//go:embed list.sh
var listScript string

// spec is what the filter in list.sh leaves of any object's spec.
type spec struct {
	State     string                     `json:"state"`
	Overrides map[string]json.RawMessage `json:"unsupportedConfigOverrides"`
	Redeploy  string                     `json:"forceRedeploymentReason"`
	Provider  string                     `json:"provider"`
}

type object = kube.Object[spec]

func listJob(host *cluster.Host) script.Job {
	return script.Job{Inputs: script.Inputs{"kubeconfig": host.Pod.Kubeconfig}, Privileged: listScript + "openshift_list"}
}

// readPlatform fails as a whole if any list is missing, so that a Machine that
// could not be seen is never taken for one that is gone.
func readPlatform(from cluster.HostID, found script.Answers) cluster.Listing {
	if !found.Has("nodes") {
		return cluster.Listing{}
	}
	lists, err := decodeLists(found)
	if err != nil {
		return cluster.Listing{Problem: err.Error()}
	}
	platform := &cluster.Platform{}
	for _, o := range lists["nodes"] {
		platform.Nodes = append(platform.Nodes, readNode(o))
	}
	for _, o := range lists["operator"] {
		if o.Metadata.Name == "cluster" {
			platform.Operator = readOperator(o)
			platform.Operator.RedeployPending = o.Spec.Redeploy != "" && o.Spec.Redeploy != revisedReason(found)
		}
	}
	for _, o := range lists["secrets"] {
		platform.Secrets = append(platform.Secrets, o.Resource(cluster.KindSecret))
	}
	for _, o := range lists["machines"] {
		if o.Metadata.Labels["machine.openshift.io/cluster-api-machine-role"] == "master" {
			machine := o.Machine()
			machine.BareMetal = o.Spec.Provider == "BareMetalMachineProviderSpec"
			platform.Machines = append(platform.Machines, machine)
		}
	}
	platform.MachineSet = slices.ContainsFunc(lists["machine-sets"], func(o object) bool { return o.Spec.State == "Active" })
	return cluster.Listing{From: from, Unsupported: true, OpenShift: platform}
}

func decodeLists(found script.Answers) (map[string][]object, error) {
	lists := map[string][]object{}
	for _, name := range []string{"nodes", "operator", "secrets", "machines", "machine-sets"} {
		answer := found[name]
		// A cluster may be installed without the Machine API.
		if (name == "machines" || name == "machine-sets") && kube.NotFound(answer) {
			continue
		}
		if answer.Exit != 0 {
			return nil, errors.New(answer.Complaint())
		}
		items, err := kube.DecodeList[spec](answer.Stdout)
		if err != nil {
			return nil, err
		}
		lists[name] = items
	}
	return lists, nil
}

// revisedReason returns the forceRedeploymentReason of etcd's latest static pod revision, or "" if that could not be read.
// The failure does not fail the listing, since the quorum guard must be put back even then.
func revisedReason(found script.Answers) string {
	var reason string
	out, ok := found.Output("revised-reason")
	if !ok || json.Unmarshal(out, &reason) != nil {
		return ""
	}
	return reason
}

func readNode(o object) cluster.Node {
	daemon := func(key string) string {
		return script.Printable(o.Metadata.Annotations["machineconfiguration.openshift.io/"+key])
	}
	_, ready := o.Condition("Ready", "True")
	node := cluster.Node{
		Resource:      o.Resource(cluster.KindNode),
		Addresses:     o.Addresses(),
		Ready:         ready,
		Master:        o.Labelled("node-role.kubernetes.io/master") || o.Labelled("node-role.kubernetes.io/control-plane"),
		CurrentConfig: daemon("currentConfig"),
		DesiredConfig: daemon("desiredConfig"),
		State:         cluster.DaemonState(daemon("state")),
		Reason:        daemon("reason"),
	}
	if request := daemon("desiredDrain"); request != daemon("lastAppliedDrain") {
		node.PendingDrain = request
	}
	return node
}

func readOperator(o object) cluster.Operator {
	operator := cluster.Operator{Redeploy: script.Printable(o.Spec.Redeploy), OtherOverrides: len(o.Spec.Overrides)}
	if guard, set := o.Spec.Overrides[cluster.GuardOverride]; set {
		operator.Guard = script.Printable(string(guard))
		operator.OtherOverrides--
	} else if o.Spec.Overrides != nil {
		operator.Guard = "null"
	}
	if o.Annotated(cluster.GuardAnnotation) {
		was := script.Printable(o.Metadata.Annotations[cluster.GuardAnnotation])
		// The annotation goes back into a patch, so it must be one JSON value and no more.
		if !json.Valid([]byte(cmp.Or(was, "null"))) {
			was = "null"
		}
		operator.GuardWas = &was
	}
	return operator
}
