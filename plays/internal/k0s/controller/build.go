package controller

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A [Version] is enough to know how k0s behaves. These functions also tell v1.36.3+k0s.1 from v1.36.3+k0s.0 and from
// v1.36.3-rc.0+k0s.0, since each of those is an upgrade of its own.

// CompareBuilds orders two versions as k0s prints them. One that cannot be read is the oldest.
func CompareBuilds(a, b string) int {
	versionA, buildA := parseBuild(a)
	versionB, buildB := parseBuild(b)
	return cmp.Or(versionA.Compare(versionB), cmp.Compare(buildA, buildB))
}

func parseBuild(text string) (version *semver.Version, build int) {
	version, err := semver.NewVersion(text)
	if err != nil {
		return new(semver.Version), 0
	}
	// A version without that part is taken for the first build.
	_, _ = fmt.Sscanf(version.Metadata(), "k0s.%d", &build)
	return version, build
}

// FullName is the version as k0s names its releases. The first build is meant unless another is given.
func FullName(version string) string {
	if strings.Contains(version, "+") {
		return version
	}
	return version + "+k0s.0"
}
