# shellcheck shell=sh disable=SC2154,SC2034
# This reads what the next start of a worker's k0s would use, and changes nothing.
by_lines
read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
tell hostname "$name"
k0s_read_service k0sworker
k0s_report_runtime
if [ -n "$service_program" ]; then
	ask version within "$limit" "$service_program" version
fi
