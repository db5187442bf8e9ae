#!/bin/sh
# Fails a pipeline if a cluster is blocked (exit 3), or could not be seen (exit 4).
# Several versions mean an upgrade through each of them in turn.
# It leaves audit.xml, audit.html and controllers.csv to publish,
# and posts the answer if MUSTER_WEBHOOK_URL is set.
set -u
if [ $# -lt 2 ]; then
	echo "usage: pre-upgrade-gate.sh INVENTORY K0S-VERSION[,K0S-VERSION...] [FLAG...]" >&2
	exit 1
fi
inventory=$1 path=$2
shift 2
rm -f seen.json audit.xml audit.html controllers.csv
muster audit -i "$inventory" --target-version "$path" --fail-on critical --save seen.json "$@"
verdict=$?
if [ -e seen.json ]; then
	# The inventory is passed for its ignore rules, so that every report agrees with the exit status.
	again() { MUSTER_WEBHOOK_URL='' muster audit --from seen.json -i "$inventory" --target-version "$path" --fail-on critical "$@"; }
	again -o junit >audit.xml
	again -o html >audit.html
	again -o csv --view controllers >controllers.csv
fi
exit "$verdict"
