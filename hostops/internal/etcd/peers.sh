# shellcheck shell=sh disable=SC2154
# This asks a healthy member what it knows of $peers, which are lines of "ID URL".
by_lines
peer_metrics() { etcd_curl /metrics | grep -E '^etcd_network_(active_peers|peer_received_bytes)'; }
ask metrics peer_metrics
for peer in $peers; do
	ask "port-${peer%% *}" knock "${peer#* }"
done
