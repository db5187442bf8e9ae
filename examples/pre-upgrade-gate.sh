#!/bin/sh
# Fails a pipeline if a cluster is blocked (exit 3), or could not be seen (exit 4).
# Several versions mean an upgrade through each of them in turn.
# It leaves audit.xml, audit.html and controllers.csv to publish,
# and posts the answer if MUSTER_WEBHOOK_URL is set.
#
# With --upgrade, a fleet that passes is upgraded too, one cluster first, and the receipt is left in receipt.md.
# UPGRADE_FLAGS has the flags for that alone, such as "--binary ./k0s --soak 30m --serial 10".
# If that is cut off, run this again: it finishes what is half done.
set -u
upgrade=''
if [ "${1-}" = --upgrade ]; then
	upgrade=yes
	shift
fi
if [ $# -lt 2 ]; then
	echo "usage: pre-upgrade-gate.sh [--upgrade] INVENTORY K0S-VERSION[,K0S-VERSION...] [FLAG...]" >&2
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
if [ "$verdict" != 0 ] || [ -z "$upgrade" ]; then
	exit "$verdict"
fi
# shellcheck disable=SC2086
muster run upgrade -i "$inventory" --target-version "$path" --yes --canary 1 -o markdown ${UPGRADE_FLAGS-} "$@" >receipt.md || exit
muster audit -i "$inventory" --target-version "$path" --fail-on critical "$@"
