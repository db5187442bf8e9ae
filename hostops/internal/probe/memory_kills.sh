# shellcheck shell=sh disable=SC2154
# This gathers the signs of a kill for memory, on a host whose log is read. The killed program itself logs nothing.

# report_memory_kills [UNIT]
report_memory_kills() {
	ask kernel-kills kernel_kills
	for file in "/sys/fs/cgroup/system.slice/${1-}/memory.events" "/sys/fs/cgroup/memory/system.slice/${1-}/memory.oom_control"; do
		if [ -n "${1-}" ] && [ -r "$file" ]; then
			ask unit-kills grep -E '^oom_kill ' "$file"
		fi
	done
}

# The journal may not collect the kernel's lines, and the kernel's own buffer may have lost them.
kernel_kills() {
	{
		within "$limit" journalctl -q -k -o short-monotonic -n 5000
		dmesg
	} 2>/dev/null | grep -E 'Killed process [0-9]+ \((etcd|k0s|kube-apiserver)\)' | tail -n 20
}
