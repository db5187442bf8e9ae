package probe

import (
	"bytes"
	"net/netip"
	"strings"

	"muster/hostops/internal/script"
)

// ReadAddresses reads `ip -o addr`, leaving out what cannot be a peer address.
func ReadAddresses(found script.Answers) []string {
	var addresses []string
	out, _ := found.Output("addresses")
	for line := range bytes.Lines(out) {
		fields := strings.Fields(string(line))
		// kube-proxy puts every Service's address on kube-ipvs0, on every node.
		if len(fields) < 4 || fields[1] == "kube-ipvs0" {
			continue
		}
		text, _, _ := strings.Cut(fields[3], "/")
		ip, err := netip.ParseAddr(text)
		if err == nil && ip.IsGlobalUnicast() {
			addresses = append(addresses, ip.WithZone("").String())
		}
	}
	return addresses
}
