# shellcheck shell=sh disable=SC2154
# beside PATH sets $old to a name for the old content. A file's is hidden,
# because the kubelet and most daemons load every other file in their folders.
beside() {
	if [ -d "$1" ]; then old=$1.muster-$stamp; else old=${1%/*}/.${1##*/}.muster-$stamp; fi
}

set_aside() {
	by_lines
	for path in $paths; do
		if [ ! -e "$path" ]; then continue; fi
		beside "$path"
		[ ! -e "$old" ] && mv "$path" "$old" && echo "$old" || return
	done
}

# restore_file starts from a copy of the old file, to keep its owner.
restore_file() {
	umask 022
	beside "$path"
	mkdir -p "${path%/*}" || return
	umask 077
	if [ -e "$path" ]; then cp -p "$path" "$old" && cp -p "$path" "$old.new" && chmod 600 "$old.new" && echo "$old" || return; fi
	printf '%s' "$content" | base64 -d >"$old.new" && chmod "$mode" "$old.new" && mv "$old.new" "$path" || return
	if have restorecon; then restorecon "$path"; fi
}

# compare_files reads $files, lines of "SHA-256 SHOW PATH". It shows a file only
# if it may, if the content differs, and if every user of the host can read it.
compare_files() {
	on_disk=/etc/machine-config-daemon/currentconfig
	if [ -e "$on_disk" ]; then ask on-disk jq -r .metadata.name "$on_disk" || return; fi
	by_lines
	n=0
	for entry in $files; do
		wanted=${entry%% *} entry=${entry#* } n=$((n + 1))
		path=${entry#* }
		if [ ! -e "$path" ]; then continue; fi
		sum=$(sha256sum <"$path") && mode=$(stat -L -c %a "$path") || return
		tell "file-$n" "${sum%% *}$newline$mode"
		case "${entry%% *} $mode" in
		show*[4567]) if [ "${sum%% *}" != "$wanted" ]; then ask "content-$n" head -c "$most" "$path"; fi ;;
		esac
	done
	tell compared yes
}
