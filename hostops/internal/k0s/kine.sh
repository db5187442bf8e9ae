# shellcheck shell=sh disable=SC2154,SC2034
# These read kine and its SQLite file. They start no process on a controller that has neither.

# k0s_report_kine sets $database. On a controller without a member it empties $ca_file, which an earlier etcd may have left.
k0s_report_kine() {
	kine_source=''
	if read -r kine_pid 2>/dev/null </run/k0s/kine.pid; then
		words_of "$kine_pid"
		flag --endpoint
		kine_source=$value
	fi
	case $kine_source in
	'') ;;
	sqlite://*) tell kine-source "$kine_source" ;;
	# Any other has a password in it.
	*) tell kine-source "${kine_source%%://*}://" ;;
	esac
	if [ -n "$kine_source$keeps_no_member" ]; then
		ca_file=''
	fi
	usual=''
	for file in "$data_dir/db/state.db" /var/lib/k0s/db/state.db; do
		if [ -s "$file" ]; then
			usual=$usual$file$newline
		fi
	done
	tell usual-databases "$usual"
	database=$configured_database
	if [ ! -s "$database" ] && [ -n "$usual" ]; then
		database=${usual%%"$newline"*}
	fi
	tell database "$database"
	if [ -s "$database" ]; then
		ask database-sizes stat -Lc %s "$database" "$database-wal" 2>/dev/null
		ask database-header od -An -v -tx1 -N100 "$database"
		if read -r line 2>/dev/null <"$compacted_record"; then
			tell compacted "$line"
		fi
	fi
}

k0s_report_compactions() {
	if [ -n "$kine_source" ] && [ -n "$init" ] && k0s_compaction_may_fail; then
		ask compactions k0s_compactions
	fi
}

# kine's counter has no order of events, but it spares a healthy controller the reading of its log.
k0s_compaction_may_fail() {
	metrics=$(have curl && curl -q -fs --noproxy '*' -m "$limit" http://127.0.0.1:2380/metrics) || return 0
	case $metrics in
	*'kine_compact_total{result="error"}'*) ;;
	*) return 1 ;;
	esac
}

# The API server has kine compact every five minutes.
k0s_compactions() {
	if [ "$init" = systemd ]; then
		within "$limit" journalctl -q -b -u k0scontroller -o short-unix --since -30min
	else
		tail -n 50000 "/var/log/${service_program##*/}.log"
	fi | grep -E 'Compact failed|COMPACT compacted' | tail -n 100
}

# A controller without a member has no EtcdMember objects, and no etcd that muster could ask for kube-system.
k0s_report_without_member() {
	if [ ! -e "$ca_file" ] && [ -n "$running" ]; then
		ask without-member k0s_api_get "$origin_path" "$autopilot_path"
	fi
}
