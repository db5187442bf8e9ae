package view

import (
	"net/netip"
	"slices"
	"strings"

	"muster/cluster"
)

// An address is an IP address, which has many spellings, or a DNS name.
type address struct {
	text string
	ip   netip.Addr
}

func parseAddress(text string) address {
	ip, _ := netip.ParseAddr(text)
	return address{text: text, ip: ip.Unmap()}
}

func (a address) is(other string) bool {
	switch {
	case a.text == "" || other == "":
		return false
	case strings.EqualFold(a.text, other):
		return true
	case !a.ip.IsValid() || !strings.Contains(a.text, ":") && !strings.Contains(other, ":"):
		// Only IPv6 can write one address in two ways.
		return false
	}
	return a.ip == parseAddress(other).ip
}

// SameAddress compares two IP addresses or DNS names.
func SameAddress(a, b string) bool { return parseAddress(a).is(b) }

// IsIP reports whether an address is no DNS name.
func IsIP(text string) bool { return parseAddress(text).ip.IsValid() }

// HasAddress reports whether one of the host's interfaces has the address.
func HasAddress(h *cluster.Host, address string) bool {
	return slices.ContainsFunc(h.Addresses, parseAddress(address).is)
}

// LacksAddress reports whether the host is known not to have the address.
// That is unknown for a DNS name, and for a host whose interfaces were not read. Every host has loopback, which is not listed.
func LacksAddress(h *cluster.Host, address string) bool {
	ip, _ := netip.ParseAddr(address)
	return IsIP(address) && !ip.IsLoopback() && len(h.Addresses) > 0 && !HasAddress(h, address)
}

// AddressesOf lists every address at which the host's member may be known.
func AddressesOf(h *cluster.Host) []string {
	floats := func(address string) bool { return slices.Contains(h.K0s.FloatingAddresses, address) }
	fixed := slices.DeleteFunc(slices.Clone(h.Addresses), floats)
	return append(fixed, h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.Pod.PeerAddress, h.Etcd.Settings.PeerAddress,
		h.PrivateAddress, h.Address)
}

// IsCalled reports whether an ID, an address or a name designates the host.
func IsCalled(h *cluster.Host, designation string) bool {
	return string(h.ID) == designation || SameAddress(h.Address, designation) || SameAddress(h.Hostname, designation)
}
