package hostops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"muster/cluster"
	"muster/inventory"
)

const (
	clusterAPI = "cluster.x-k8s.io"
	// managementLimit leaves a person time to sign on in a browser.
	managementLimit = 2 * time.Minute
)

func kubectlOf(m inventory.Management) []string {
	words := []string{"kubectl"}
	if m.Kubeconfig != "" {
		words = append(words, "--kubeconfig="+m.Kubeconfig)
	}
	if m.Context != "" {
		words = append(words, "--context="+m.Context)
	}
	return append(words, "--namespace="+m.Namespace)
}

// manage runs the operator's own kubectl, so that its login plugins work, and
// one at a time, so that they ask once.
func (d *Dialer) manage(ctx context.Context, m inventory.Management, args ...string) ([]byte, error) {
	d.managing.Lock()
	defer d.managing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, managementLimit)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", slices.Concat(kubectlOf(m)[1:], []string{"--request-timeout=" + d.options.Timeout.String()}, args)...)
	command.Stderr, command.WaitDelay = &stderr, time.Second
	out, err := command.Output()
	if err != nil {
		return out, errors.New(cmp.Or(lastLine(stderr.Bytes()), printable(err.Error())))
	}
	return out, nil
}

// Machines reads a cluster's control-plane Machines from its management
// cluster, and changes nothing. What goes wrong is part of the result.
func (d *Dialer) Machines(ctx context.Context, m inventory.Management) *cluster.Management {
	var err error
	list := func(resource string, filter ...string) (items []kubeObject) {
		var out []byte
		if err == nil {
			out, err = d.manage(ctx, m, append([]string{"get", resource + "." + clusterAPI, "--output=json"}, filter...)...)
		}
		if err == nil {
			items, err = decodeList(out)
		}
		return items
	}
	machines := list("machines", "--selector="+clusterAPI+"/control-plane,"+clusterAPI+"/cluster-name="+m.Name)
	checks, owners := list("machinehealthchecks"), list("clusters", "--field-selector=metadata.name="+m.Name)
	if err == nil {
		if out, _ := d.manage(ctx, m, "auth", "can-i", "patch", "machines."+clusterAPI); !bytes.HasPrefix(out, []byte("yes")) {
			err = errors.New("this login may not patch Machines in " + m.Namespace)
		}
	}
	management := &cluster.Management{Kubectl: kubectlOf(m), Read: err == nil}
	if err != nil {
		management.Problem = err.Error()
		return management
	}
	for _, o := range machines {
		machine := o.machine()
		machine.Remediating, machine.Unwatched = o.annotated(cluster.RemediateAnnotation), unwatched(o, m.Name, checks, owners)
		machine.HeldBack = heldBack(o, m.Name, checks)
		management.Machines = append(management.Machines, machine)
	}
	return management
}

// unwatched says why no MachineHealthCheck would act on a Machine, if none would.
func unwatched(machine kubeObject, clusterName string, checks, owners []kubeObject) string {
	paused := func(o kubeObject) bool { return o.Spec.Paused || o.annotated(clusterAPI+"/paused") }
	switch name := printable(machine.Metadata.Name); {
	case paused(machine) || machine.annotated(clusterAPI+"/skip-remediation"):
		return "Machine " + name + " is paused or exempt from remediation"
	case slices.ContainsFunc(owners, paused):
		return "the Cluster is paused"
	case !slices.ContainsFunc(checks, func(check kubeObject) bool {
		return !paused(check) && check.selects(machine, clusterName)
	}):
		return "no active MachineHealthCheck selects Machine " + name
	}
	return ""
}

// heldBack quotes Cluster API on why it has not replaced a Machine. The control
// plane writes its reason on the Machine. A health check that finds too many
// unhealthy Machines hands none over, and writes its reason on itself.
func heldBack(machine kubeObject, clusterName string, checks []kubeObject) string {
	if c, held := machine.condition("OwnerRemediated", "False"); held {
		return c.explanation()
	}
	for _, check := range checks {
		if c, held := check.condition("RemediationAllowed", "False"); held && check.selects(machine, clusterName) {
			return "MachineHealthCheck " + printable(check.Metadata.Name) + " allows no remediation: " + c.explanation()
		}
	}
	return ""
}

// selects reports whether this MachineHealthCheck covers the Machine.
func (o kubeObject) selects(machine kubeObject, clusterName string) bool {
	return o.Spec.ClusterName == clusterName && o.Spec.Selector.matches(machine.Metadata.Labels)
}

// A selector is Kubernetes' LabelSelector, whose own package would add
// megabytes to the binary.
type selector struct {
	Labels      labels.Set `json:"matchLabels"`
	Expressions []struct {
		Key      string   `json:"key"`
		Operator string   `json:"operator"`
		Values   []string `json:"values"`
	} `json:"matchExpressions"`
}

func (s selector) matches(set labels.Set) bool {
	all := s.Labels.AsSelector()
	for _, e := range s.Expressions {
		operator := strings.Replace(strings.ToLower(e.Operator), "doesnotexist", string(selection.DoesNotExist), 1)
		requirement, err := labels.NewRequirement(e.Key, selection.Operator(operator), e.Values)
		if err != nil {
			return false
		}
		all = all.Add(*requirement)
	}
	return all.Matches(set)
}

// Manage runs the operator's kubectl against the management cluster, with the
// arguments that a guard gave, if this host's lock is still ours.
func (c *Changer) Manage(ctx context.Context, m inventory.Management, args []string) error {
	if err := c.Lock(ctx); err != nil {
		return err
	}
	_, err := c.dialer.manage(ctx, m, args...)
	return err
}
