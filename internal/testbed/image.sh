#!/bin/sh
# Writes a container image that `ctr images import` reads: ARCHIVE ARCHITECTURE TAGS-AS-JSON PROGRAM...
# It runs `sleep` unless a pod names a command, so it serves as the sandbox image too.
set -eu
archive=$1 architecture=$2 tags=$3
shift 3
work=$(mktemp -d "$archive.XXXXXX")
trap 'rm -r "$work"' EXIT
cd "$work"
mkdir -p layer/bin layer/tmp
cp -L "$@" layer/bin
# A program may need the loader and no library, and ldd then lists neither. For the shell it lists both.
for library in $(ldd /bin/sh "$@" 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | sort -u); do
	install -D "$library" "layer$library"
done
ln -s busybox layer/bin/sleep
tar -c -C layer -f layer.tar .
sum=$(sha256sum <layer.tar)
cat >config.json <<JSON
{"architecture": "$architecture", "os": "linux", "config": {"Env": ["PATH=/bin"], "Entrypoint": ["sleep", "1000d"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${sum%% *}"]}}
JSON
echo "[{\"Config\": \"config.json\", \"RepoTags\": $tags, \"Layers\": [\"layer.tar\"]}]" >manifest.json
tar -c -f "$archive" manifest.json config.json layer.tar
