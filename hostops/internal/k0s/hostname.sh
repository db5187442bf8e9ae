# shellcheck shell=sh disable=SC2154
# set_hostname tells the kernel last. A probe that sees the new name therefore
# knows that all the rest was done.
set_hostname() {
	if [ -n "$drop_in" ]; then
		mkdir -p "${drop_in%/*}" && echo 'preserve_hostname: true' >"$drop_in" || return
	fi
	set_aside || return
	if [ -e /etc/conf.d/hostname ]; then
		printf 'hostname="%s"\n' "$name" >>/etc/conf.d/hostname || return
	fi
	if run_rename 2>/dev/null; then
		return 0
	fi
	printf '%s\n' "$name" >/etc/hostname || return
	printf '%s\n' "$name" >/proc/sys/kernel/hostname
}
