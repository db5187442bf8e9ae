# shellcheck shell=sh disable=SC2154
# report_keys MARKER "NAME FILE"... hashes the private key beside each public file. MARKER is as old as the API server.
# The public files must be among the $certificates.
report_keys() {
	marker=$1
	shift
	pairs='' private=''
	for pair in "$@"; do
		file=${pair#* }
		state=loaded
		# shellcheck disable=SC3013
		if [ -e "$marker" ] && [ "$file" -nt "$marker" ]; then
			state=unloaded
		fi
		pairs="$pairs$state $pair$newline"
		if [ -e "${file%.*}.key" ]; then
			private=$private${file%.*}.key$newline
		fi
	done
	tell key-pairs "$pairs"
	if [ -n "$private" ]; then
		# shellcheck disable=SC2086
		ask key-hashes sha256sum $private
	fi
}
