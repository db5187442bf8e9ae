package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// StaticPodCures are those of a distribution whose kubelet runs etcd, and which
// therefore has no play that starts or renames a controller. restore says how to
// go on if a majority is lost for good.
func StaticPodCures(restore string) map[plan.Code]engine.Cure {
	const rename = "Replace the node with one that has a unique, valid name."
	return map[plan.Code]engine.Cure{
		plan.NoQuorum:     {Text: "By hand: " + StartStaticPods(restore) + "."},
		HostnameInvalid:   {Text: rename},
		HostnameDuplicate: {Text: rename},
	}
}

// StartStaticPods says how a person restores quorum on such a distribution. A kubelet that runs is restarted too:
// after a manifest was moved away, it may spend minutes on deleting the mirror pod from an API server that has no etcd.
func StartStaticPods(restore string) string {
	return "check that etcd's manifest is in /etc/kubernetes/manifests on each stopped controller, then restart the kubelet there, " +
		"and read `crictl logs` of its container. Remove nothing. If a majority is lost for good, " + restore
}
