# shellcheck shell=sh disable=SC2154
report_units() {
	n=0
	for file in "/etc/init.d/$service" "/etc/systemd/system/$service.service" "/etc/systemd/system/$service.service.d"/*.conf; do
		if [ -f "$file" ]; then
			n=$((n + 1))
			tell "unit-path-$n" "$file"
			ask "unit-text-$n" cat "$file"
		fi
	done
}

replace_unit() {
	sum=$(sha256sum <"$unit") || return
	if [ "${sum%% *}" != "$old_sum" ]; then
		echo "$unit changed while muster was editing it, and was left as it is; run muster again" >&2
		return 1
	fi
	# The service must never name a token file that is missing.
	if [ -n "$path" ] && [ ! -e "$path" ]; then
		write_private_file || return
	fi
	backup_name "$unit"
	cp -p "$unit" "$old" || return
	# The new file starts as a copy, so that it keeps the owner and the mode.
	cp -p "$unit" "$old.new" || return
	printf '%s' "$new_text" >"$old.new" || return
	mv "$old.new" "$unit" || return
	if have restorecon; then
		restorecon "$unit"
	fi
	if [ -n "$reload" ]; then
		within "$limit" systemctl daemon-reload
	fi
}
