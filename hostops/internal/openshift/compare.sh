# shellcheck shell=sh disable=SC2154
# compare_files reads $files, which are lines of "SHA-256 show|hide PATH". It
# sends a file's content only if the line says show, the content differs, and
# every user of the host can read the file.
compare_files() {
	on_disk=/etc/machine-config-daemon/currentconfig
	if [ -e "$on_disk" ]; then
		ask on-disk jq -r .metadata.name "$on_disk" || return
	fi
	by_lines
	n=0
	for entry in $files; do
		n=$((n + 1))
		wanted_sum=${entry%% *}
		entry=${entry#* }
		visibility=${entry%% *}
		path=${entry#* }
		if [ ! -e "$path" ]; then
			continue
		fi
		sum=$(sha256sum <"$path") || return
		sum=${sum%% *}
		mode=$(stat -L -c %a "$path") || return
		tell "sum-$n" "$sum"
		tell "mode-$n" "$mode"
		if [ "$sum" != "$wanted_sum" ]; then
			case "$visibility $mode" in
			show*[4567]) ask "content-$n" head -c "$max_bytes" "$path" ;;
			esac
		fi
	done
	tell compared yes
}
