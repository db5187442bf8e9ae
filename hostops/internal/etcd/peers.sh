# shellcheck shell=sh disable=SC2154
# This asks a healthy member what it knows of $peers, which are lines of "ID URL".
by_lines
active_peers() { etcd_curl /metrics | grep -E '^etcd_network_active_peers'; }
ask metrics active_peers
for peer in $peers; do
	ask "port-${peer%% *}" knock "${peer#* }"
done
