# shellcheck shell=sh disable=SC2154,SC2034
# This shows whether anything has changed since a probe. On a member that is at work, it starts three small processes.
by_lines
name=''
read -r name </proc/sys/kernel/hostname
tell hostname "$name"
for pid in $pids; do
	report_stat "process-$pid" "$pid"
done
# shellcheck disable=SC2086
ask blocks df -Pk $mounts

set --
for file in $files; do
	# The time of its folder shows whether a file has been deleted since.
	while [ ! -e "$file" ] && [ "$file" != "${file%/*}" ]; do
		file=${file%/*}
	done
	set -- "$@" "$file"
done
for folder in $folders; do
	set +f
	set -- "$@" "$folder" "$folder"/*
	set -f
done
# The first line is the database's, so that one stat serves both purposes.
changed=$(stat -Lc %Z "$written_file" "$@" 2>/dev/null)
clock=$(date '+%s %z %N')
if [ -e "$written_file" ]; then
	tell changed "${changed#*"$newline"}"
fi
tell clock "$clock"

written=${changed%%"$newline"*}
if [ -n "$its_turn" ] || [ $((${clock%% *} - ${written:-0})) -ge "$write_seconds" ]; then
	ask replies send_requests
fi
