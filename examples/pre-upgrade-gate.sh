#!/bin/sh
# Fails a pipeline if anything in the fleet would break an upgrade (exit 3), or
# could not be seen (exit 4). It leaves audit.xml and audit.html to publish.
#
#   pre-upgrade-gate.sh INVENTORY K0S-VERSION
set -u
rm -f seen.json audit.xml audit.html
muster audit -i "$1" --target-version "$2" --fail-on critical --save seen.json
verdict=$?
if [ -e seen.json ]; then
	muster report seen.json --target-version "$2" --fail-on critical -o junit >audit.xml
	muster report seen.json --target-version "$2" -o html >audit.html
fi
exit "$verdict"
