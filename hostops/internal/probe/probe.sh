# shellcheck shell=sh disable=SC2154,SC2034
# This is the part of the probe that needs root. It detects the distribution
# again, because root may see files that the login user could not.
by_lines
# Each of these is set by a part of the probe that may be left out.
etcd_status='' members='' members_asked='' origin='' peer_cert='' peer_key='' control_plane='' listed='' dry_said=''
manifest='' data_dir='' etcd_dir='' wal_dir='' database=''
read -r uptime </proc/uptime
tell uptime "$uptime"
if have ip; then
	ask addresses ip -o addr
fi
if detect; then
	tell distribution "$distribution"
	report_boot
	"${distribution}_probe"
	report_mounts ${etcd_dir:+"$etcd_dir/member/snap"} ${etcd_dir:+"${wal_dir:-$etcd_dir/member/wal}"} \
		${data_dir:+"$data_dir/pki"} ${database:+"$database"}
	report_leftovers
	report_unfinished
	read -r uptime </proc/uptime
	tell uptime-at-end "$uptime"
	ask clock date '+%s %z %N'
else
	report_leftovers
	report_unfinished
fi
