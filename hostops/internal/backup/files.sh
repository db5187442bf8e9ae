# shellcheck shell=sh disable=SC2154
# list_files prints the regular files among $files, and those below $folders. It follows links.
list_files() {
	by_lines
	for file in $files; do
		if [ -f "$file" ]; then
			printf '%s\n' "$file"
		fi
	done
	for folder in $folders; do
		list_below "$folder"
	done
}

list_below() {
	set +f
	set -- "$1"/* "$1"/.[!.]*
	set -f
	for entry in "$@"; do
		case ${entry##*/} in
		*.muster-* | .git) continue ;;
		esac
		if [ -d "$entry" ]; then
			list_below "$entry"
		elif [ -f "$entry" ]; then
			printf '%s\n' "$entry"
		fi
	done
}
