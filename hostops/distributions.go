package hostops

import (
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/kubeadm"
	"muster/hostops/internal/openshift"
	"muster/hostops/internal/probe"
)

// distributions are detected in this order. OpenShift comes before kubeadm,
// because both keep files under /etc/kubernetes. Importing a distribution also
// registers the handlers of its operations.
var distributions = probe.NewCatalog(
	k0s.Distribution,
	openshift.Distribution,
	kubeadm.Distribution,
)
