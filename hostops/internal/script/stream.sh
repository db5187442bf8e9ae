# shellcheck shell=sh
# stream_source keeps the exit status of run_source.
# Under sudo's requiretty the output is a terminal, to which tar refuses to write. It then goes through a pipe.
stream_source() {
	if [ ! -t 1 ]; then
		run_source
		return
	fi
	{ status=$({ {
		run_source 3>&- 4>&-
		echo "$?" >&3
	} | cat >&4; } 3>&1); } 4>&1
	return "$status"
}
