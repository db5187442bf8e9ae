package view

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// Count writes "1 voter" or "2 voters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// NameOf gives the hostname with the inventory's address, since hostnames may repeat.
func NameOf(h *cluster.Host) string {
	if h.Hostname == "" || h.Hostname == string(h.ID) {
		return string(h.ID)
	}
	return fmt.Sprintf("%s (%s)", h.Hostname, h.ID)
}

// HostList names some hosts by their addresses, in order.
func HostList(hosts []*cluster.Host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = string(h.ID)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
