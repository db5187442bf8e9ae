package cluster

import (
	"math/bits"
	"net"
	"net/netip"
)

// Closest returns the address that shares the most leading bits with another. It is empty if none is of the same family.
func Closest(addresses []string, to string) (best string) {
	wanted, _ := netip.ParseAddr(to)
	most := -1
	for _, address := range addresses {
		ip, err := netip.ParseAddr(address)
		if err != nil || ip.BitLen() != wanted.BitLen() {
			continue
		}
		if n := SharedBits(ip.AsSlice(), wanted.AsSlice()); n > most {
			best = address
			most = n
		}
	}
	return best
}

// SharedBits counts the leading bits that two addresses of one family have in common.
func SharedBits(a, b []byte) int {
	for i := range a {
		if a[i] != b[i] {
			return 8*i + bits.LeadingZeros8(a[i]^b[i])
		}
	}
	return 8 * len(a)
}

// DefaultPeerURL has the scheme and the port that k0s always uses, and kubeadm unless it is told otherwise.
func DefaultPeerURL(address string) string { return "https://" + net.JoinHostPort(address, "2380") }
