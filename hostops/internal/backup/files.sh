# shellcheck shell=sh disable=SC2154
# list_files prints the regular files among $files, and those below $folders. It follows links.
list_files() {
	by_lines
	listed_folder=none
	for file in $files; do
		if [ -f "$file" ]; then
			list_file "$file"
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
			list_file "$entry"
		fi
	done
}

# list_file first prints ":MODE:OWNER:GROUP" for each folder above the real file, unless those are the last file's.
list_file() {
	real=$1
	if [ -L "$1" ]; then
		real=$(readlink -f "$1")
	fi
	if [ "${real%/*}" != "$listed_folder" ]; then
		listed_folder=${real%/*}
		list_folders "$(readlink -f "$listed_folder/")"
	fi
	printf '%s\n' "$1"
}

list_folders() {
	above=$1
	set --
	while [ "$above" != "${above%/*}" ]; do
		set -- "$@" "$above"
		above=${above%/*}
	done
	stat -c :%a:%U:%G "$@" /
}
