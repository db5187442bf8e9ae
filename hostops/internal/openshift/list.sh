# shellcheck shell=sh disable=SC2154
# openshift_get PATH FILTER fails if the API does, which a pipe would hide.
openshift_get() {
	json=$(within "$limit" oc --kubeconfig="$kubeconfig" get --raw "$1") || return
	printf '%s' "$json" | jq -c "$2"
}

# The filter is an allow-list, so that no Secret's data, and no copy of it in an
# annotation, leaves the host.
openshift_get_list() {
	openshift_get "$1" '{items: [.items[] | {
		metadata: (.metadata | {name, uid, deletionTimestamp, labels,
			annotations: (.annotations // {} |
				with_entries(select(.key | startswith("machineconfiguration") or startswith("muster/"))))}),
		spec: (.spec // {} | {state, unsupportedConfigOverrides, forceRedeploymentReason, provider: .providerSpec.value.kind}),
		status: (.status // {} | {addresses, nodeRef, conditions: [.conditions[]? | {type, status}]})}]}'
}

# This prints the redeployment reason that the operator's latest revision was
# made with. It prints nothing if no redeployment was asked for.
openshift_revised_reason() {
	revision=$(openshift_get /apis/operator.openshift.io/v1/etcds/cluster \
		'select((.spec.forceRedeploymentReason // "") != "") | .status.latestAvailableRevision | numbers') || return
	[ -n "$revision" ] || return 0
	openshift_get "/api/v1/namespaces/openshift-etcd/configmaps/etcd-pod-$revision" .data.forceRedeploymentReason
}

openshift_list() {
	ask nodes openshift_get_list /api/v1/nodes || return
	ask operator openshift_get_list /apis/operator.openshift.io/v1/etcds
	ask revised-reason openshift_revised_reason
	ask secrets openshift_get_list /api/v1/namespaces/openshift-etcd/secrets
	ask machines openshift_get_list /apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machines
	ask machine-sets openshift_get_list /apis/machine.openshift.io/v1/namespaces/openshift-machine-api/controlplanemachinesets
}
