# shellcheck shell=sh disable=SC2154
# copy_etcd prints the version of the copy. A run that resumes after the stop may have only the copy of the run before it.
copy_etcd() {
	mkdir -p "${etcd_copy%/*}" || return
	if copy_process || copy_program "$program" || copy_from_image; then
		mv "$etcd_copy.part" "$etcd_copy" || return
	elif [ ! -e "$etcd_copy" ]; then
		rm -f "$etcd_copy.part"
		echo "etcd does not run, and its program cannot be taken from $image$program; start it, or put that release at $etcd_copy" >&2
		return 1
	fi
	version=$("$etcd_copy" --version) || return
	printf '%s\n' "$version" | head -n 1
}

copy_process() { [ "$(cat "/proc/${etcd_pid:-0}/comm" 2>/dev/null)" = etcd ] && copy_program "/proc/$etcd_pid/exe"; }

# copy_program FILE passes over a script, which may start the member's own container.
copy_program() {
	[ -f "$1" ] && [ "$(head -c 4 "$1" | tail -c 3)" = ELF ] && cat "$1" >"$etcd_copy.part" && chmod 700 "$etcd_copy.part"
}

# ctr comes with containerd. It reads the image that is there, and pulls none.
copy_from_image() {
	[ -n "$image" ] && have ctr && root=$(mktemp -d) || return
	copied=1
	if ctr -n k8s.io images mount "$image" "$root" >/dev/null 2>&1; then
		copy_program "$root/usr/local/bin/etcd" || copy_program "$root/usr/bin/etcd" || copy_program "$root/bin/etcd"
		copied=$?
		ctr -n k8s.io images unmount --rm "$root" >/dev/null 2>&1
	fi
	rmdir "$root"
	return "$copied"
}
