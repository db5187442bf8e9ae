package hostops

import (
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/kubeadm"
	"muster/hostops/internal/openshift"
	"muster/hostops/internal/plain"
	"muster/hostops/internal/probe"
)

// distributions are detected in this order. kubeadm comes last, because OpenShift
// and Kubespray's etcd hosts have files under /etc/kubernetes too. Importing a
// distribution also registers the handlers of its operations.
var distributions = probe.NewCatalog(
	k0s.Distribution,
	openshift.Distribution,
	plain.Distribution,
	kubeadm.Distribution,
)
