package op

import (
	"slices"
	"strconv"

	"muster/cluster"
)

// Kubectl is a host's own kubectl: the words before a command's own, and those after.
type Kubectl struct{ Before, After Argv }

// Argv is the whole command line.
func (k Kubectl) Argv(args ...string) Argv { return slices.Concat(k.Before, args, k.After) }

// AdminKubectl is kubectl on a kubeadm host.
func AdminKubectl() Kubectl {
	return Kubectl{Before: Argv{"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}}
}

// CallAPI is one call of kubectl. A rejection by the server is [ErrDeclined].
type CallAPI struct {
	Kubectl Kubectl
	Args    []string
}

// Argv is the command.
func (o CallAPI) Argv() Argv { return o.Kubectl.Argv(o.Args...) }

func (o CallAPI) Text() string { return o.Argv().String() }

// RecordEvent creates an Event about kube-system. Kubernetes keeps those of such an object in the namespace default.
type RecordEvent struct {
	Kubectl         Kubectl
	Reason, Message string
	Warning         bool
}

// Argv is the command. hostops gives it the Event on standard input.
func (o RecordEvent) Argv() Argv {
	return o.Kubectl.Argv("create", "--raw", "/api/v1/namespaces/default/events", "-f", "-")
}

func (o RecordEvent) Text() string { return o.Argv().String() }

// Delete deletes one resource. Given a UID or a version, the server deletes it
// only if it has not changed since it was judged. One that is gone is [AlreadyDone].
type Delete struct {
	Kubectl  Kubectl
	Resource cluster.Resource
	Version  string
}

// Argv is the command. hostops gives it the preconditions on standard input.
func (o Delete) Argv(more ...string) Argv {
	return o.Kubectl.Argv(append([]string{"delete", "--raw", o.Resource.Kind.Path(o.Resource.Name)}, more...)...)
}

func (o Delete) Text() string { return o.Argv().String() }

// CordonMark is the annotation on a Node that muster has cordoned. muster uncordons no other.
const CordonMark = "muster/cordoned"

// Cordon is the first half of a [Drain]. It keeps pods from moving to a Node that is about to be drained too.
type Cordon struct {
	Kubectl Kubectl
	Node    string
}

// Argv is the command.
func (o Cordon) Argv() Argv { return o.Kubectl.Argv("cordon", o.Node) }

func (o Cordon) Text() string { return o.Argv().String() }

// Drain cordons a Node, marks the cordon as muster's unless there was one, and
// moves the pods away. A Node that is not there is [AlreadyDone].
type Drain struct {
	Kubectl Kubectl
	Node    string
	Seconds int
	// KeepsData leaves each pod with an emptyDir on disk where it is, since that data outlasts a reboot but not an eviction.
	KeepsData bool
}

// StaysLabel is on the pods that a [Drain] leaves, for as long as it lasts. kubectl can select pods only by their labels.
const StaysLabel = "muster/stays"

// Args are kubectl's own.
func (o Drain) Args() []string {
	if o.KeepsData {
		return o.args("--pod-selector=!" + StaysLabel)
	}
	return o.args()
}

// BudgetArgs ask whether the disruption budgets allow the pods that stay to go down.
func (o Drain) BudgetArgs() []string {
	return o.args("--pod-selector="+StaysLabel, "--force", "--dry-run=server")
}

func (o Drain) args(more ...string) []string {
	timeout := "--timeout=" + strconv.Itoa(o.Seconds) + "s"
	return append([]string{"drain", o.Node, "--ignore-daemonsets", "--delete-emptydir-data", timeout}, more...)
}

func (o Drain) Text() string {
	if o.KeepsData {
		return inOrder(o.Kubectl.Argv(o.Args()...), o.Kubectl.Argv(o.BudgetArgs()...)) + " " +
			describe("meanwhile, each pod with an emptyDir on disk has that label")
	}
	return o.Kubectl.Argv(o.Args()...).String()
}

// CheckPods changes nothing. It is [ErrBlocked] if a pod on the Node has an emptyDir on disk.
type CheckPods struct {
	Kubectl Kubectl
	Node    string
}

func (o CheckPods) Text() string {
	return describe("refuse if a pod on the Node %s has an emptyDir on disk", o.Node)
}

// Uncordon lifts the cordon of [Drain]. Any other is left, and is [AlreadyDone].
type Uncordon struct {
	Kubectl Kubectl
	Node    string
}

// Argv is the command, which drops the mark in the same patch.
func (o Uncordon) Argv() Argv {
	const patch = `{"metadata":{"annotations":{"` + CordonMark + `":null}},"spec":{"unschedulable":null}}`
	return o.Kubectl.Argv("patch", "node", o.Node, "--type=merge", "-p", patch)
}

func (o Uncordon) Text() string {
	return o.Argv().String() + " " + describe("unless it was cordoned before")
}

// The marks that kubeadm gives a Node of the control plane. The first is a label and a taint.
const (
	ControlPlaneRole = "node-role.kubernetes.io/control-plane"
	NotBalancedLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
)

// MarkNode labels a Node as one of the control plane. It also taints it, unless the others with that label run workloads.
// It creates a Node whose kubelet has not registered yet. One that has the label is [AlreadyDone].
type MarkNode struct {
	Kubectl Kubectl
	Node    string
}

// Argv is the last command.
func (o MarkNode) Argv() Argv {
	return o.Kubectl.Argv("label", "--overwrite", "node", o.Node, ControlPlaneRole+"=")
}

func (o MarkNode) Text() string {
	return o.Argv().String() + " " +
		describe("after kubeadm's taint and %s, unless the other such Nodes all lack that taint", NotBalancedLabel)
}

// Manage runs the operator's own kubectl, on the operator's machine, while the
// lock of the step's host is held.
type Manage struct {
	// Kubectl is [cluster.Management.Kubectl].
	Kubectl Argv
	Args    []string
}

// Argv is the command.
func (o Manage) Argv() Argv { return slices.Concat(o.Kubectl, o.Args) }

func (o Manage) Text() string {
	return o.Argv().String() + " " + describe("on the machine that runs muster")
}
