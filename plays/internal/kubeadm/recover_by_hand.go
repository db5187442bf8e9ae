package kubeadm

import (
	"fmt"
	"strings"

	"muster/cluster"
	"muster/plays/internal/etcd"
)

func recoverByHand(survivor *cluster.Host) string {
	return strings.Join([]string{
		"Move etcd.yaml out of /etc/kubernetes/manifests on every node.",
		etcd.NewClusterByHand(survivor),
		fmt.Sprintf("Put etcd.yaml back on %s alone, and restart the kubelet there.", survivor.ID),
		"Then run `kubeadm reset` and `kubeadm join --control-plane` on each other node.",
	}, " ")
}
