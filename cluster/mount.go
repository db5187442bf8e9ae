package cluster

import "strings"

// Mount is a file system that a host lists, and has not mounted.
type Mount struct {
	Point string `json:"point"`
	// ListedIn is /etc/fstab, or the file of a mount unit.
	ListedIn string `json:"listedIn"`
	// Manual is set if a boot would not mount it, as with a disk that a person unlocks.
	Manual bool `json:"manual,omitempty"`
}

// Covers reports whether the path would lie on that file system.
func (m Mount) Covers(path string) bool { return strings.HasPrefix(path+"/", m.Point+"/") }
