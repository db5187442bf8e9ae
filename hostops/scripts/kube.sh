# shellcheck shell=sh disable=SC2154
# kube is the host's own kubectl: OpenShift's oc, or the one inside k0s.
kube() {
	if [ -n "${kubeconfig-}" ]; then
		within "$limit" oc --kubeconfig="$kubeconfig" "$@"
	else
		within "$limit" "$binary" kubectl "$@" --data-dir "$data_dir"
	fi
}
