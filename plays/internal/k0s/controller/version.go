package controller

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
type Version struct{ Minor, Patch uint64 }

// Release returns v1.minor.patch.
func Release(minor, patch uint64) Version { return Version{minor, patch} }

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
	if !v.Known() {
		return ""
	}
	return fmt.Sprintf("v1.%d.%d", v.Minor, v.Patch)
}

// CompareVersions orders versions, the oldest first.
func CompareVersions(a, b Version) int {
	return cmp.Or(cmp.Compare(a.Minor, b.Minor), cmp.Compare(a.Patch, b.Patch))
}

// VersionOf parses the version that a host has reported. If that fails, it returns the unknown version.
func VersionOf(text string) Version {
	if text == "" {
		return Version{}
	}
	v, _ := ParseVersion(text)
	return v
}

// Known is false for the zero value.
func (v Version) Known() bool { return v != Version{} }

// AtLeast reports whether v is v1.minor.patch or later.
func (v Version) AtLeast(minor, patch uint64) bool {
	return v.Minor > minor || v.Minor == minor && v.Patch >= patch
}

// Before reports whether v is older than other.
func (v Version) Before(other Version) bool { return CompareVersions(v, other) < 0 }

// MatchesByID reports whether k0s finds an object's member by ID. Otherwise it
// looks for the lower-cased name, and misses a member with upper case in it.
func (v Version) MatchesByID() bool { return v.AtLeast(36, 1) || v.Minor == 35 && v.Patch >= 5 }

// JoinsAsLearner is false where a join adds a voter before its etcd has started.
func (v Version) JoinsAsLearner() bool { return v.MatchesByID() }

// JoinsDespiteCA is false where k0s skips the join if pki/ca.crt and ca.key exist.
func (v Version) JoinsDespiteCA() bool { return v.AtLeast(30, 5) }

// WritesObjects is false where k0s has no EtcdMember objects.
func (v Version) WritesObjects() bool { return v.AtLeast(30, 0) }

// LowersObjectNames is false where Kubernetes rejects a mixed-case host's object.
func (v Version) LowersObjectNames() bool { return v.AtLeast(34, 1) }

// RewritesID is false where a start sets an existing object's Joined condition, and leaves its ID as it is.
func (v Version) RewritesID() bool { return v.AtLeast(31, 6) || v.Minor == 30 && v.Patch >= 10 }

// LeaseFollowsKubelet is true where --hostname-override also names the lease.
func (v Version) LeaseFollowsKubelet() bool { return v.AtLeast(33, 1) }

// EtcdMinor is the N of the etcd 3.N that the release ships, or 0 if the release is unknown.
func (v Version) EtcdMinor() int {
	switch {
	case v.AtLeast(37, 0):
		return 7
	case v.AtLeast(34, 0):
		return 6
	case v.Known():
		return 5
	}
	return 0
}
