# shellcheck shell=sh
kubeadm_installed() { any_exists /etc/kubernetes/admin.conf /etc/kubernetes/pki/etcd /etc/kubernetes/manifests/etcd.yaml; }

# A worker has the same programs.
kubeadm_has_programs() { [ ! -e /etc/kubernetes/kubelet.conf ] && have kubeadm && have kubelet; }
