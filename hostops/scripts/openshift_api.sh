# shellcheck shell=sh disable=SC2154
# filtered PATH JQ-ARGUMENT... fails if the API does, which a pipe would hide.
filtered() {
	json=$(kube get --raw "$1") || return
	shift
	printf '%s' "$json" | jq -c "$@"
}

# The filter is an allow-list: no secret's data, and no copy of it in an
# annotation, leaves the host.
trimmed() {
	filtered "$1" '{items: [.items[] | {
		metadata: (.metadata | {name, uid, deletionTimestamp, labels,
			annotations: (.annotations // {} | with_entries(select(.key | startswith("machineconfiguration") or startswith("muster/"))))}),
		spec: (.spec // {} | {state, unsupportedConfigOverrides, forceRedeploymentReason, provider: .providerSpec.value.kind}),
		status: (.status // {} | {addresses, nodeRef, conditions: [.conditions[]? | {type, status}]})}]}'
}

# revised_reason prints the redeployment reason that the operator's latest
# revision was made with. It prints nothing if no redeployment was asked for.
revised_reason() {
	revision=$(filtered /apis/operator.openshift.io/v1/etcds/cluster \
		'select((.spec.forceRedeploymentReason // "") != "") | .status.latestAvailableRevision | numbers') || return
	[ -n "$revision" ] || return 0
	filtered "/api/v1/namespaces/openshift-etcd/configmaps/etcd-pod-$revision" .data.forceRedeploymentReason
}

list_platform() {
	ask nodes trimmed /api/v1/nodes || return
	ask operator trimmed /apis/operator.openshift.io/v1/etcds
	ask revised-reason revised_reason
	ask secrets trimmed /api/v1/namespaces/openshift-etcd/secrets
	ask machines trimmed /apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machines
	ask machine-sets trimmed /apis/machine.openshift.io/v1/namespaces/openshift-machine-api/controlplanemachinesets
}

# save_machine keeps what describes the Machine, and nothing of the instance.
save_machine() {
	umask 077
	mkdir -p "${path%/*}" || return
	# shellcheck disable=SC2016
	filtered "$source" --arg name "$name" '{apiVersion, kind, spec: (.spec | del(.providerID, .lifecycleHooks)),
		metadata: {name: $name, namespace: .metadata.namespace, labels: .metadata.labels}}' >"$path.part" && mv "$path.part" "$path"
}
