# shellcheck shell=sh
kubeadm_installed() { any_exists /etc/kubernetes/admin.conf /etc/kubernetes/pki/etcd /etc/kubernetes/manifests/etcd.yaml; }
