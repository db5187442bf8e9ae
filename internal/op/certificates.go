package op

// RenewByRestart restarts k0s, which then issues new leaf certificates.
type RenewByRestart struct {
	Service Service
	// SetAside are the certificates, with their keys, that k0s would otherwise keep.
	SetAside []string
}

func (o RenewByRestart) Text() string {
	if len(o.SetAside) == 0 {
		return o.Service.Restart().String()
	}
	return o.Service.Restart().String() + " " + describe("after these are renamed, with .muster-TIME added: %s", Argv(o.SetAside))
}

// RenewByKubeadm has kubeadm issue every leaf anew, in the files and in the kubeconfigs.
type RenewByKubeadm struct{ PKIDir string }

func (o RenewByKubeadm) Commands() []Argv {
	return []Argv{{"kubeadm", "certs", "renew", "all", "--cert-dir", o.PKIDir}}
}

// Seconds allows for kubeadm's attempts to reach an API server that it cannot trust.
func (RenewByKubeadm) Seconds() int { return 180 }

func (o RenewByKubeadm) Text() string { return inOrder(o.Commands()...) }

// RestartPods ends the processes of the four static pods, and of a kube-vip that mounts admin.conf. The kubelet then starts them again.
// The paths tell those processes from others of the same name.
type RestartPods struct{ EtcdDir, EtcdCA string }

func (RestartPods) Text() string {
	return describe("SIGTERM to the static pods kube-vip (if it has admin.conf), " +
		"kube-controller-manager, kube-scheduler, kube-apiserver and etcd")
}
