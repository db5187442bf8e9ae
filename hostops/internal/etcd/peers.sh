# shellcheck shell=sh disable=SC2154
# This asks a healthy member what it knows of $peers, which are lines of "ID URL".
by_lines
ask metrics matching_metrics
for peer in $peers; do
	ask "port-${peer%% *}" connect_to "${peer#* }"
done
