#!/bin/sh
# A repair that goes through change review. Commit plan.json, and give the board plan.md
# or plan.html. Before the window, check that the approved plan would still pass.
# Then apply it by its digest, and close the ticket with receipt.md.
#
#   reviewed-plan.sh propose INVENTORY PLAY [FLAG...]
#   reviewed-plan.sh check INVENTORY DIGEST
#   reviewed-plan.sh apply INVENTORY DIGEST
set -u
verb=$1 inventory=$2
shift 2
case $verb in
propose)
	rm -f plan.json plan.html
	muster plan "$@" -i "$inventory" --out plan.json -o markdown >plan.md
	status=$?
	[ -e plan.json ] && muster show plan.json -o html >plan.html
	exit "$status"
	;;
check) muster apply plan.json -i "$inventory" --digest "$1" --dry-run ;;
apply) muster apply plan.json -i "$inventory" --digest "$1" --yes -o markdown >receipt.md ;;
*) echo "say propose, check or apply, not $verb" >&2 && exit 1 ;;
esac
