package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	podResources = "/etc/kubernetes/static-pod-resources"
	machineAPI   = "-n openshift-machine-api "
	daemonPrefix = "machineconfiguration.openshift.io/"
)

// openShiftLayout has the certificate paths of 4.17 and later, or of 4.7 and before.
func openShiftLayout(s site, old bool) layout {
	l := layout{
		manifest: "/etc/kubernetes/manifests/etcd-pod.yaml",
		ca:       podResources + "/etcd-certs/configmaps/etcd-all-bundles/server-ca-bundle.crt",
		cert:     podResources + "/etcd-certs/secrets/etcd-all-certs/etcd-peer-NAME",
		install: fmt.Sprintf(`usermod -l core ops; sed -i s/ops/core/ /etc/sudoers.d/ops; mkdir /etc/machine-config-daemon
			ln -s %s /usr/bin/oc; echo first >/run/boot_id; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
			install -D %s %s/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig`, s.share("kubectl")[0], s.Path("muster.conf"), podResources),
	}
	if old {
		l.ca, l.cert = podResources+"/etcd-certs/configmaps/etcd-serving-ca/ca-bundle.crt", podResources+"/etcd-certs/secrets/etcd-all-peer/etcd-peer-NAME"
	}
	return l
}

// An openShift has three masters, one of whose names begins with another's.
type openShift struct {
	*podCluster
	api api
}

func newOpenShift(t *testing.T, old bool) openShift {
	t.Helper()
	s := newSite(t)
	s.Sh("sed -i '/^User /d' ssh_config")
	a := newAPI(s)
	a.define("machine.openshift.io v1beta1 Machine Namespaced", "machine.openshift.io v1 ControlPlaneMachineSet Namespaced",
		"operator.openshift.io v1 Etcd Cluster", "machineconfiguration.openshift.io v1 MachineConfig Cluster")
	a.apply("apiVersion: v1, kind: Namespace, metadata: {name: openshift-etcd}",
		"apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}",
		"apiVersion: operator.openshift.io/v1, kind: Etcd, metadata: {name: cluster}, spec: {managementState: Managed}")
	a.allow(`"*"`)
	c := openShift{newPodCluster(s, openShiftLayout(s, old), "master-0", "master-10", "master-1"), a}
	for _, m := range c.masters {
		c.register(m, "master")
		a.apply(fmt.Sprintf(`apiVersion: machine.openshift.io/v1beta1, kind: Machine,
  metadata: {name: edge-%s, namespace: openshift-machine-api, labels: {machine.openshift.io/cluster-api-machine-role: master}},
  spec: {providerID: "cloud://%[1]s", lifecycleHooks: {preDrain: [{name: EtcdQuorumOperator}]}, providerSpec: {value: {kind: Cloud, size: large}}},
  status: {nodeRef: {name: %[1]s}, addresses: [{address: %s}]}`, m.Name, m.Address))
		for _, prefix := range []string{"etcd-peer-", "etcd-serving-", "etcd-serving-metrics-"} {
			a.apply("apiVersion: v1, kind: Secret, stringData: {key: made-up-key}, metadata: {namespace: openshift-etcd, name: " + prefix + m.Name + "}")
		}
	}
	c.list("distribution: openshift")
	return c
}

func (c openShift) register(m *master, role string) {
	c.api.apply(fmt.Sprintf(`apiVersion: v1, kind: Node, metadata: {name: %s, labels: {node-role.kubernetes.io/%s: ""}}`, m.Name, role))
	c.annotate(m, "currentConfig=rendered-1", "desiredConfig=rendered-1", "state=Done")
	c.setReady(m, "True")
}

func (c openShift) annotate(m *master, annotations ...string) {
	c.api.kubectl("annotate --overwrite node " + m.Name + " " + daemonPrefix + strings.Join(annotations, " "+daemonPrefix))
}

func (c openShift) setReady(m *master, status string) {
	c.api.kubectl(fmt.Sprintf(`patch node %s --subresource status --type merge -p '{"status": {"conditions": [{"type": "Ready", "status": %q}],
		"addresses": [{"type": "InternalIP", "address": %q}]}}'`, m.Name, status, m.Address))
}

// kill powers master-1 off, and has its Node say so.
func (c openShift) kill() {
	dead := c.masters[2]
	dead.powerOff()
	c.setReady(dead, "Unknown")
	c.forget(dead)
}

// provision does what the Machine API and the etcd operator do for a new Machine.
func (c openShift) provision(name string) {
	m := c.machine(name)
	c.register(m, "master")
	c.promote(c.join(m))
}

// revise does what the etcd operator does to publish a revision of the static pod.
func (c openShift) revise(revision int, reason string) {
	c.api.apply(fmt.Sprintf(`apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-etcd, name: etcd-pod-%d},
  data: {forceRedeploymentReason: %q}`, revision, strings.TrimSpace(reason)))
	c.api.kubectl(fmt.Sprintf(`patch etcd cluster --type merge -p '{"status": {"latestAvailableRevision": %d}}'`, revision))
}

func (c openShift) expectSecretsOfMaster1Gone() {
	c.t.Helper()
	c.api.expect("get secrets -n openshift-etcd -o 'jsonpath={.items[*].metadata.name}'",
		"etcd-peer-master-0 etcd-peer-master-10 etcd-serving-master-0 etcd-serving-master-10 etcd-serving-metrics-master-0 etcd-serving-metrics-master-10")
}

func (c openShift) expectOverrides(want string) {
	c.t.Helper()
	c.api.expect("get etcd cluster -o 'jsonpath={.spec.unsupportedConfigOverrides}{.metadata.annotations}'", want)
}
