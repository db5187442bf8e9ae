# shellcheck shell=sh disable=SC2154
# Asks a healthy member what it knows of $peers, lines of "ID URL".
by_lines
active_peers() { etcd_call "$limit" /metrics | grep -E '^etcd_network_active_peers'; }
ask metrics active_peers
for peer in $peers; do
	ask "port-${peer%% *}" curl -q -s -g -k --noproxy '*' -o /dev/null --connect-timeout 2 -m 3 "${peer#* }/version"
done
