# shellcheck shell=sh disable=SC2154
# These bring a host a k0s or a bundle of images, and change nothing that runs.

# has_sum FILE
has_sum() { [ -f "$1" ] && summed=$(sha256sum <"$1") && [ "${summed%% *}" = "$sum" ]; }

# is_version FILE accepts any build of the release, unless $version names one.
is_version() {
	says=$(within "$limit" "$1" version) || return
	case $says in
	"$version" | "$version"+*) return 0 ;;
	esac
	echo "it is k0s $says, not $version" >&2
	return 1
}

# take_upload checks root's own copy, since the login user could still change the upload.
take_upload() {
	rm -f "$part" && cat "$upload" >"$part"
	copied=$?
	rm -f "$upload"
	if [ "$copied" = 0 ] && ! has_sum "$part"; then
		echo "what has arrived does not have the SHA-256 $sum" >&2
		copied=1
	fi
	return "$copied"
}

find_staged() {
	if [ -n "$in_place" ] && has_sum "$in_place"; then
		rm -f "$staged" && ln "$in_place" "$staged"
	fi
	if has_sum "$staged" && is_version "$staged" 2>/dev/null; then
		echo found
	fi
}

# A binary that a loss of power has left empty would keep the host from starting, so it is synced before it gets its name.
stage_binary() {
	take_upload && chmod 755 "$part" && is_version "$part" && sync "$part" && mv "$part" "$staged"
	placed=$?
	rm -f "$part"
	return "$placed"
}

# find_bundle sets $bundle. Another file of that name stays, since k0s lets the images of a bundle go with it, and a rollback needs them.
find_bundle() {
	for file in "$name" "$sum-$name"; do
		bundle=$images/$file
		if [ ! -e "$bundle" ]; then
			return 0
		elif has_sum "$bundle"; then
			echo found
			return 0
		fi
	done
	echo "$images/$sum-$name has other content" >&2
	return 1
}

# k0s imports whatever appears in the folder, so the copy is made outside it.
place_bundle() {
	take_upload && mkdir -p "$images" && find_bundle >/dev/null && mv "$part" "$bundle"
	placed=$?
	rm -f "$part"
	return "$placed"
}
