package hostops

import "muster/cluster"

func readKubeadm(h *cluster.Host, found answers) {
	h.Distribution, h.Addresses = cluster.Kubeadm, readAddresses(found)
	h.Pod = cluster.Pod{
		Manifest: found.line("manifest", 0), MemberName: found.line("kubeadm", 0), Version: found.line("version", 0),
		PeerAddress: cluster.Member{PeerURLs: []string{found.line("kubeadm", 1)}}.PeerAddress(),
	}
	h.Pod.ExternalEtcd = found.has("external-etcd")
	if !h.Pod.ExternalEtcd {
		readEtcd(&h.Etcd, found)
	}
}
