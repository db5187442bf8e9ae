package report

import (
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"muster/agent"
	"muster/cluster"
)

// Listing writes what would be contacted.
func Listing(w io.Writer, listing *agent.Listing, format Format) error {
	if format == JSON {
		return writeJSON(w, listing)
	}
	p := newPage(w)
	hosts, asRoot := 0, false
	for _, c := range listing.Clusters {
		p.say(0, strong, "%s", strings.TrimSpace(c.Name+" "+describeLabels(c.Labels)))
		for _, h := range c.Hosts {
			p.say(2, normal, "%s", describeHost(h))
			asRoot = asRoot || h.User == "root"
		}
		for _, h := range c.Workers {
			p.say(2, normal, "worker %s", describeHost(h))
		}
		hosts += len(c.Hosts)
	}
	p.gap()
	p.say(0, strong, "%s, %s.", Count(len(listing.Clusters), "cluster"), Count(hosts, "controller"))
	if asRoot {
		p.say(0, faint, "Where no inventory, ssh_config or --user names a user, that is root.")
	}
	if n := len(listing.PassedOver); n > 0 {
		p.say(0, normal, "Passed over: %s that muster does not know as inventories; -o json lists them.", Count(n, "file"))
	}
	return p.flush()
}

func describeHost(h agent.ListedHost) string {
	words := []string{describeLogin(cluster.Login{
		Address: h.Address, HostName: h.HostName, Port: h.Port, User: h.User, KeyPath: h.KeyPath, Proxied: h.Proxied,
	})}
	switch h.Transport {
	case "localhost":
		words = []string{"this machine, without SSH"}
	case "openSSH":
		words = append(words, "by OpenSSH")
	default:
	}
	lead := "via "
	for _, bastion := range h.Bastions {
		words = append(words, lead+describeLogin(bastion))
		lead = "then "
	}
	if h.Error != "" {
		words = append(words, "not contacted: "+h.Error)
	}
	if h.DataDir != "" {
		words = append(words, "data in "+h.DataDir)
	}
	if h.Reset {
		words = append(words, "marked for reset")
	}
	return strings.TrimSpace(strings.Join(words, ", ") + " " + describeLabels(h.Labels))
}

func describeLogin(login cluster.Login) string {
	var details []string
	if login.HostName != "" && !strings.EqualFold(login.HostName, login.Address) {
		details = append(details, "at "+login.HostName)
	}
	if login.KeyPath != "" {
		details = append(details, "key "+login.KeyPath)
	}
	if login.Proxied {
		details = append(details, "by a ProxyCommand")
	}
	text := login.User + "@" + net.JoinHostPort(login.Address, strconv.Itoa(login.Port))
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	return text
}

func describeLabels(labels map[string]string) string {
	if len(labels) == 0 {
		return ""
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return "(" + strings.Join(pairs, ",") + ")"
}
