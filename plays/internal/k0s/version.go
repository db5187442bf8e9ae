package k0s

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Version is a k0s release. The zero value is an unknown one.
//
// Pre-release and build parts are dropped: each release candidate behaves as
// its release does, though semver sorts it lower.
type Version struct{ minor, patch uint64 }

// firstLine is the first minor version that k0s took from Kubernetes. ParseVersion rejects older ones, since a mistyped
// target such as v1.3.5 would make every cluster look ready.
const firstLine = 20

// ParseVersion reads a k0s version such as v1.35.5+k0s.0 or 1.35.5.
func ParseVersion(text string) (Version, error) {
	text = strings.TrimSpace(text)
	v, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	switch {
	case err != nil:
		return Version{}, fmt.Errorf("%q is not a k0s version: write all three numbers, as in v1.35.5 or v1.35.5+k0s.0", text)
	case v.Major() == 3 || v.Major() == 4:
		return Version{}, fmt.Errorf("%q looks like an MKE version: give the k0s version that it ships, "+
			"which MKE's release notes name (MKE 4.1.3 ships k0s v1.32.11)", text)
	case v.Major() != 1 || v.Minor() < firstLine:
		return Version{}, fmt.Errorf("%q is not a k0s version: they have the form v1.35.5", text)
	}
	return Version{v.Minor(), v.Patch()}, nil
}

// FormatVersion writes what ParseVersion reads. An unknown version is empty.
func FormatVersion(v Version) string {
	if !v.known() {
		return ""
	}
	return fmt.Sprintf("v1.%d.%d", v.minor, v.patch)
}

// CompareVersions orders versions, the oldest first.
func CompareVersions(a, b Version) int {
	return cmp.Or(cmp.Compare(a.minor, b.minor), cmp.Compare(a.patch, b.patch))
}

// parseVersion reads what a host reported; anything odd is an unknown version.
func parseVersion(text string) Version {
	if text == "" {
		return Version{}
	}
	v, _ := ParseVersion(text)
	return v
}

func (v Version) known() bool { return v != Version{} }

func (v Version) from(minor, patch uint64) bool {
	return v.minor > minor || v.minor == minor && v.patch >= patch
}

func (v Version) before(other Version) bool { return CompareVersions(v, other) < 0 }

// matchesByID reports whether k0s finds an object's member by ID. Otherwise it
// looks for the lower-cased name, and misses a member with upper case in it.
func (v Version) matchesByID() bool { return v.from(36, 1) || v.minor == 35 && v.patch >= 5 }

// joinsAsLearner is false where a join adds a voter before its etcd has started.
func (v Version) joinsAsLearner() bool { return v.matchesByID() }

// joinsDespiteCA is false where k0s skips the join if pki/ca.crt and ca.key exist.
func (v Version) joinsDespiteCA() bool { return v.from(30, 5) }

func (v Version) writesObjects() bool { return v.from(30, 0) }

// lowersObjectNames is false where Kubernetes rejects a mixed-case host's object.
func (v Version) lowersObjectNames() bool { return v.from(34, 1) }

// rewritesID is false where a start sets an existing object's Joined condition, and leaves its ID as it is.
func (v Version) rewritesID() bool { return v.from(31, 6) || v.minor == 30 && v.patch >= 10 }

// leaseFollowsKubelet is true where --hostname-override also names the lease.
func (v Version) leaseFollowsKubelet() bool { return v.from(33, 1) }

// etcdMinor is the N of the etcd 3.N that the release ships, or 0 if the release is unknown.
func (v Version) etcdMinor() int {
	switch {
	case v.from(37, 0):
		return 7
	case v.from(34, 0):
		return 6
	case v.known():
		return 5
	}
	return 0
}
