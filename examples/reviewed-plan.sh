#!/bin/sh
# A repair that goes through change review. Commit plan.json, and give the board plan.md
# or plan.html. Before the window, check that the approved plan would still pass.
# Then apply it by its digest, and close the ticket with receipt.md.
set -u
usage() {
	echo "usage: reviewed-plan.sh propose INVENTORY PLAY [FLAG...]" >&2
	echo "       reviewed-plan.sh check|apply INVENTORY DIGEST [FLAG...]" >&2
	exit 1
}
[ $# -ge 3 ] || usage
verb=$1 inventory=$2 subject=$3
shift 3
case $verb in
propose)
	# A command that fails prints nothing, and the files of the last good one stay.
	text=$(muster plan "$subject" -i "$inventory" --out plan.json -o markdown "$@")
	status=$?
	if [ -n "$text" ]; then
		printf '%s\n' "$text" >plan.md
		muster show plan.json -o html >plan.html
		muster show plan.json
	fi
	;;
check)
	muster apply plan.json -i "$inventory" --digest "$subject" --dry-run "$@"
	status=$?
	;;
apply)
	# A resume adds its receipt to that of the run before.
	muster apply plan.json -i "$inventory" --digest "$subject" --yes -o markdown "$@" >>receipt.md
	status=$?
	;;
*) usage ;;
esac
exit "$status"
