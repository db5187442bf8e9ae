# shellcheck shell=sh disable=SC2154
# deliver takes $deliveries, whose lines read "NAME PATH". It prints $aside if it has kept anything there.
deliver() {
	# k0s's programs do not run as root, and must be able to enter the folders that are made here.
	umask 022
	stage_upload && deliver_each
	delivered=$?
	rm -rf "$staging"
	sync
	if [ -d "$aside" ]; then
		echo "$aside"
	fi
	return "$delivered"
}

deliver_each() {
	by_lines
	for line in $deliveries; do
		new=$staging/${line%% *}
		target=${line#* }
		mkdir -p "${target%/*}/" || return
		if [ -f "$new" ] || [ -L "$new" ]; then
			deliver_file || return
		else
			deliver_folder || return
		fi
		if have restorecon && [ -e "$target" ]; then
			restorecon -R "$target"
		fi
	done
}

prepare_aside() { mkdir -p "$aside" && chmod 700 "$aside" && mkdir -p "$aside${target%/*}"; }

# deliver_file ends in one rename, so that the host never lacks the file.
deliver_file() {
	if [ -e "$target" ]; then
		prepare_aside && cp -p "$target" "$aside$target" || return
	fi
	beside=${target%/*}/.${target##*/}.muster-new
	mv "$new" "$beside" && mv "$beside" "$target"
}

deliver_folder() {
	if [ -e "$target" ]; then
		prepare_aside && mv "$target" "$aside$target" || return
	fi
	if [ -d "$new" ]; then
		mv "$new" "$target"
	fi
}
