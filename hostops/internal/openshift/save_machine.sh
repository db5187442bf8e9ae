# shellcheck shell=sh disable=SC2154
# save_machine keeps what describes the Machine, and nothing of its instance.
save_machine() {
	umask 077
	mkdir -p "${path%/*}" || return
	json=$(run_get) || return
	printf '%s' "$json" | jq -c --arg name "$name" '{apiVersion, kind, spec: (.spec | del(.providerID, .lifecycleHooks)),
		metadata: {name: $name, namespace: .metadata.namespace, labels: .metadata.labels}}' >"$path.part" || return
	mv "$path.part" "$path"
}
