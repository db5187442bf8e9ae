# shellcheck shell=sh disable=SC2154
# own_files prints those of $files that the host has.
own_files() {
	by_lines
	for file in $files; do
		if [ -f "$file" ]; then
			printf '%s\n' "$file"
		fi
	done
}

# list_faults prints all that is wrong, so that one visit can mend it.
list_faults() {
	by_lines
	for program in $programs; do
		have "${program%|*}" || have "${program#*|}" || echo "it has no program ${program%|*}"
	done
	for file in $files; do
		[ -e "$file" ] || echo "it lacks $file, which the configuration names"
	done
	for port in $ports; do
		if listens "${port#*:}"; then
			echo "its port ${port%:*} is in use"
		fi
	done
	for file in $absent; do
		[ ! -e "$file" ] || echo "it has $file, which may be another cluster's"
	done
}
