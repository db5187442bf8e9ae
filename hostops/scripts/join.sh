# shellcheck shell=sh disable=SC2154
# A token's ID is no secret. It is kept so that any later run can invalidate it.
record=/var/lib/muster/tokens/${name-}

invalidate_token() {
	[ -e "$record" ] || return 0
	read -r id <"$record"
	within "$limit" "$binary" token invalidate "$id" --data-dir "$data_dir" >/dev/null && rm -f "$record"
}

# make_token passes the token through shell builtins and pipes alone.
make_token() {
	invalidate_token && mkdir -p "${record%/*}" || return
	made=$(within "$limit" "$binary" token create --role=controller --expiry="$expiry_of_token" --data-dir "$data_dir") || return
	id=$(printf '%s' "$made" | base64 -d | gzip -dc | grep -E '^ +token: ') || return
	id=${id##* }
	printf '%s\n' "${id%%.*}" >"$record" && printf '%s' "$made"
}

# put_token writes a new file, so that no old mode applies to it.
put_token() {
	mkdir -p "${path%/*}" || return
	umask 077
	rm -f "$path.new"
	printf '%s\n' "$content" >"$path.new" && mv "$path.new" "$path"
}

# add_token_file edits the last file that sets the command line, and only that line.
add_token_file() {
	unit=''
	for file in /etc/init.d/k0scontroller /etc/systemd/system/k0scontroller.service /etc/systemd/system/k0scontroller.service.d/*.conf; do
		if grep -Eqs '^(ExecStart|command_args)=.' "$file"; then unit=$file; fi
	done
	if [ -z "$unit" ] || grep -Eq '^(ExecStart|command_args)=.*\\$' "$unit"; then
		echo 'the command line is not where k0s installs it, or not on one line; add --token-file by hand' >&2
		return 1
	fi
	if [ ! -e "$path" ]; then put_token || return; fi
	beside "$unit"
	cp -p "$unit" "$old" && cp -p "$unit" "$old.new" || return
	while IFS='' read -r line || [ -n "$line" ]; do
		case $line in
		*--token-file*) ;;
		ExecStart=?*) line="$line --token-file=$path" ;;
		command_args=*\") line="${line%\"} '--token-file=$path'\"" ;;
		esac
		printf '%s\n' "$line"
	done <"$old" >"$old.new" && mv "$old.new" "$unit" || return
	if have restorecon; then restorecon "$unit"; fi
	if [ "$init" = systemd ]; then within "$limit" systemctl daemon-reload; fi
}

# set_hostname tells the kernel last, so that its name vouches for the rest.
set_hostname() {
	set_aside || return
	if [ -e /etc/conf.d/hostname ]; then printf 'hostname="%s"\n' "$name" >>/etc/conf.d/hostname || return; fi
	if have hostnamectl && within "$limit" hostnamectl set-hostname "$name" 2>/dev/null; then return; fi
	printf '%s\n' "$name" >/etc/hostname && printf '%s\n' "$name" >/proc/sys/kernel/hostname
}

# The annotation says that the cordon is muster's, and so is muster's to lift.
node_has() { kube get node "$node" --ignore-not-found -o "jsonpath={$1}"; }

drain() {
	state=$(node_has '.metadata.name}:{.spec.unschedulable') || return
	[ -n "$state" ] || return 0
	if [ "${state#*:}" != true ]; then kube annotate node "$node" --overwrite muster/cordoned=true >/dev/null || return; fi
	by_lines
	# shellcheck disable=SC2086
	kube $words >/dev/null && echo changed
}

uncordon() {
	ours=$(node_has .metadata.annotations.muster/cordoned) || return
	[ -n "$ours" ] || return 0
	kube patch node "$node" --type=merge -p '{"metadata":{"annotations":{"muster/cordoned":null}},"spec":{"unschedulable":null}}' >/dev/null && echo changed
}
