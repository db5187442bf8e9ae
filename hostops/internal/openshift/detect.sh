# shellcheck shell=sh
openshift_installed() { any_exists /etc/machine-config-daemon /etc/kubernetes/static-pod-resources; }
