#!/bin/sh
# A repair that goes through a pull request. Commit plan.json, and use plan.md
# as the description. After the merge, apply it by the digest that was approved.
#
#   reviewed-plan.sh propose INVENTORY PLAY [FLAG...]
#   reviewed-plan.sh apply INVENTORY DIGEST
set -eu
verb=$1 inventory=$2
shift 2
case $verb in
propose) muster plan "$@" -i "$inventory" --out plan.json -o markdown >plan.md ;;
apply) muster apply plan.json -i "$inventory" --digest "$1" --yes ;;
*) echo "say propose or apply, not $verb" >&2 && exit 1 ;;
esac
