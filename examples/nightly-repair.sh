#!/bin/sh
# Repairs stale EtcdMember objects, from cron or a timer. It removes no member.
# One cluster goes first, then four at a time; the first failure ends the run.
# It prints what it did, for cron to mail, and posts that if MUSTER_WEBHOOK_URL is set. A quiet night does neither.
set -u
if [ $# -lt 1 ]; then
	echo "usage: nightly-repair.sh INVENTORY [FLAG...]" >&2
	exit 1
fi
inventory=$1
shift
receipt=receipt-$(date +%Y%m%dT%H%M%S)-$$.json
began=$(date -u +%Y-%m-%dT%H:%M:%SZ)
muster run repair-cr -i "$inventory" --yes --canary 1 --serial 4 --log-level warn -o json "$@" >"$receipt"
status=$?
case $status in
1) rm -f "$receipt" ;;
5) echo "a guard refused a repair; $receipt says which, and the way out" >&2 ;;
6) echo "a repair stopped halfway; read $receipt now" >&2 ;;
esac
# Print the history only if a cluster had steps, so that a quiet night sends no mail.
grep -qs '"steps": \[$' "$receipt" && muster history --steps --no-backups --since "$began"
exit "$status"
