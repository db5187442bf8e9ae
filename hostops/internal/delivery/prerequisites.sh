# shellcheck shell=sh disable=SC2154
# list_faults prints all that is wrong, so that one visit can mend it.
list_faults() {
	by_lines
	for program in $programs; do
		have "${program%|*}" || have "${program#*|}" || echo "it has no program ${program%|*}"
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
