package etcd

import (
	"cmp"
	"regexp"
	"strconv"

	"muster/cluster"
)

// versionPattern matches a bare version, one in the output of --version, and one in the tag of an image.
var versionPattern = regexp.MustCompile(`(?:^|[: ])v?\d+\.(\d+)\.\d+[^/]*$`)

// MinorOf returns the minor number of the version in the text, or 0 if the text has no version.
func MinorOf(text string) (minor int) {
	if match := versionPattern.FindStringSubmatch(text); match != nil {
		// The pattern lets only digits through.
		minor, _ = strconv.Atoi(match[1])
	}
	return minor
}

// distributionVersion is the version of the host's k0s or kubeadm.
func distributionVersion(h *cluster.Host) string {
	return cmp.Or(h.K0s.Version, h.K0s.DiskVersion, h.Pod.Version)
}
