package kubeadm

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

const clusterAPI = "cluster.x-k8s.io"

// spec has the fields that are read of a Machine, a MachineHealthCheck or a Cluster.
type spec struct {
	ClusterName string   `json:"clusterName"`
	Paused      bool     `json:"paused"`
	Selector    selector `json:"selector"`
}

type object = kube.Object[spec]

// Machines reads a cluster's control-plane Machines. What goes wrong is part of the result.
func Machines(ctx context.Context, dialer *script.Dialer, m inventory.Management) *cluster.Management {
	management := &cluster.Management{Kubectl: Kubectl(m), Cluster: m.Name}
	if err := readMachines(ctx, dialer, m, management); err != nil {
		management.Problem = err.Error()
	}
	return management
}

func readMachines(ctx context.Context, dialer *script.Dialer, m inventory.Management, into *cluster.Management) error {
	kubectl := func(args ...string) ([]byte, error) {
		return runKubectl(ctx, dialer, op.Manage{Kubectl: Kubectl(m), Args: args})
	}
	list := func(resource string, filter ...string) ([]object, error) {
		out, err := kubectl(append([]string{"get", resource + "." + clusterAPI, "--output=json"}, filter...)...)
		if err != nil {
			return nil, err
		}
		return kube.DecodeList[spec](out)
	}
	objects, err := list("machines", "--selector="+clusterAPI+"/control-plane,"+clusterAPI+"/cluster-name="+m.Name)
	if err != nil {
		return err
	}
	checks, err := list("machinehealthchecks")
	if err != nil {
		return err
	}
	owners, err := list("clusters", "--field-selector=metadata.name="+m.Name)
	if err != nil {
		return err
	}
	allowed, _ := kubectl("auth", "can-i", "patch", "machines."+clusterAPI)
	if !bytes.HasPrefix(allowed, []byte("yes")) {
		return errors.New("this login may not patch Machines in " + m.Namespace)
	}
	for _, o := range objects {
		machine := o.Machine()
		machine.Remediating = o.Annotated(cluster.RemediateAnnotation)
		machine.Unwatched = unwatched(o, m.Name, checks, owners)
		machine.HeldBack = heldBack(o, m.Name, checks)
		into.Machines = append(into.Machines, machine)
	}
	into.Read, into.Paused = true, slices.ContainsFunc(owners, func(o object) bool { return o.Spec.Paused })
	return nil
}

func paused(o object) bool { return o.Spec.Paused || o.Annotated(clusterAPI+"/paused") }

// unwatched says why no MachineHealthCheck would act on a Machine, if none would.
func unwatched(machine object, clusterName string, checks, owners []object) string {
	name := script.Printable(machine.Metadata.Name)
	watches := func(check object) bool { return !paused(check) && selects(check, machine, clusterName) }
	switch {
	case paused(machine) || machine.Annotated(clusterAPI+"/skip-remediation"):
		return "Machine " + name + " is paused or exempt from remediation"
	case slices.ContainsFunc(owners, paused):
		return "the Cluster is paused"
	case !slices.ContainsFunc(checks, watches):
		return "no active MachineHealthCheck selects Machine " + name
	}
	return ""
}

// heldBack quotes Cluster API on why it has not replaced a Machine. The control
// plane writes its reason on the Machine. A health check that finds too many
// unhealthy Machines hands none over, and writes its reason on itself.
func heldBack(machine object, clusterName string, checks []object) string {
	if condition, held := machine.Condition("OwnerRemediated", "False"); held {
		return condition.Explanation()
	}
	for _, check := range checks {
		condition, held := check.Condition("RemediationAllowed", "False")
		if held && selects(check, machine, clusterName) {
			name := script.Printable(check.Metadata.Name)
			return "MachineHealthCheck " + name + " allows no remediation: " + condition.Explanation()
		}
	}
	return ""
}

// selects reports whether a MachineHealthCheck covers the Machine.
func selects(check, machine object, clusterName string) bool {
	return check.Spec.ClusterName == clusterName && check.Spec.Selector.matches(machine.Metadata.Labels)
}
