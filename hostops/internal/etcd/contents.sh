# shellcheck shell=sh disable=SC2154,SC2016
# etcd stores each revision of a key as one record: a newline, the key's length in one or two bytes, the key, and then,
# unless it was deleted, the byte 0x10 and the rest. So the distance from one key to the next is the size of a record.
# Only the names of kinds leave the host.
#
# Each line has a kind, the bytes of its records, the bytes of each key's smallest record, and the number of its keys.
# The smallest records are the least that a compaction would leave. Keys beyond a million are not kept in memory.
report_contents() {
	[ -r "$db" ] || return
	present=$(printf '\020')
	within "$limit" nice grep -aobE "^..?(/registry/[[:print:]]+$present?|/[[:print:]]{3,}$present)" "$db" | awk '
		function add(size) {
			bytes[kind] += size
			if (deleted) size = 0
			if (key in least) {
				if (size < least[key]) least[key] = size
			} else if (++keys <= 1000000) {
				least[key] = size
			}
		}
		function kind_of(key, part) {
			split(key, part, "/")
			if (part[2] != "registry") return "-"
			return part[3] ~ /\./ ? part[4] "." part[3] : part[3]
		}
		{
			at = substr($0, 1, index($0, ":") - 1) + 0
			if (NR > 1) add(at - before)
			before = at
			key = substr($0, index($0, ":") + 2)
			sub(/^[^\/]/, "", key)
			deleted = !sub(/\020$/, "", key)
			kind = kind_of(key)
		}
		END {
			for (key in least) if (least[key]) {
				live[kind_of(key)] += least[key]
				count[kind_of(key)]++
			}
			for (kind in bytes) printf "%s %.0f %.0f %.0f\n", kind, bytes[kind], live[kind], count[kind]
		}'
}
