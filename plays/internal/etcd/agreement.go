package etcd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// comparedHosts lists the controllers whose keys and settings must agree.
// These serve this cluster, or would once they were started.
func comparedHosts(s *engine.State) []*cluster.Host {
	return slices.DeleteFunc(s.Examined(), func(h *cluster.Host) bool {
		return !s.HasData(h) && (h.Etcd.DataDir != "" || h.Etcd.HasData) || s.Contested
	})
}

// A vote groups hosts by the value that each has.
type vote map[string][]*cluster.Host

func (v vote) add(value string, h *cluster.Host) { v[value] = append(v[value], h) }

// winner returns the value that more than half of the hosts have. abstaining counts the hosts that could not be asked.
func (v vote) winner(abstaining int) (value string, ok bool) {
	all := abstaining
	for _, hosts := range v {
		all += len(hosts)
	}
	for value, hosts := range v {
		if 2*len(hosts) > all {
			return value, true
		}
	}
	return "", false
}

// A difference is one key or setting in which a host differs from its peers.
type difference struct {
	// host is nil if no majority says which of the hosts is the odd one.
	host *cluster.Host
	text string
	// key or setting says what differs. The setting is the host's own.
	key     cluster.KeyName
	setting cluster.SharedSetting
	// live is set if the host runs with it, and onDisk if it would after a restart.
	live, onDisk bool
	// critical is set if clients or peers fail once a host runs with the difference.
	critical bool
	// rolledTo is the controller that took a new value last, if this looks like a change that goes from host to host.
	rolledTo *cluster.Host
}

var keyNames = []cluster.KeyName{cluster.EtcdCA, cluster.KubernetesCA, cluster.TokenKey, cluster.FrontProxyCA}

var keyTitles = map[cluster.KeyName]string{
	cluster.EtcdCA: "etcd CA", cluster.KubernetesCA: "Kubernetes CA", cluster.FrontProxyCA: "front-proxy CA",
	cluster.TokenKey: "key for service account tokens",
}

// publicVote groups the hosts by a public key or CA bundle.
// Two bundles that overlap count as the same, since a rotation changes the bundle on one host after another.
func publicVote(hosts []*cluster.Host, name cluster.KeyName) vote {
	v := vote{}
	for _, h := range hosts {
		key := h.Shared.Key(name)
		if key == nil || len(key.Public) == 0 {
			continue
		}
		like := slices.IndexFunc(hosts, func(other *cluster.Host) bool {
			return other.Shared.Key(name) != nil && view.Overlap(other.Shared.Key(name).Public, key.Public)
		})
		v.add(string(hosts[like].ID), h)
	}
	return v
}

// privateVote groups by their private key the hosts that have exactly the public keys of like.
func privateVote(hosts []*cluster.Host, like *cluster.SharedKey) vote {
	v := vote{}
	for _, h := range hosts {
		if key := h.Shared.Key(like.Name); key != nil && key.Private != "" && slices.Equal(key.Public, like.Public) {
			v.add(string(key.Private), h)
		}
	}
	return v
}

func keyDifferences(hosts []*cluster.Host) (all []difference) {
	for _, name := range keyNames {
		v := publicVote(hosts, name)
		usual, decided := v.winner(0)
		if len(v) > 1 && !decided {
			all = append(all, difference{key: name, live: true, onDisk: true, critical: true, text: describeTie(v, name)})
			continue
		}
		if loaded := soleHostWithLoadedKey(hosts, v[usual], name); decided && loaded != nil {
			all = append(all, difference{key: name, onDisk: true, text: fmt.Sprintf(
				"the %s on %s was written after their start, and is another than that with which %s runs",
				keyTitles[name], view.HostList(v[usual]), view.NameOf(loaded))})
			continue
		}
		for _, h := range hosts {
			if d, differs := keyDifference(h, name, v[usual]); differs && decided {
				all = append(all, d)
			}
		}
	}
	return all
}

// soleHostWithLoadedKey returns a host whose key may be the one that all run with, though the majority has another on disk.
//
//	A push has replaced the key on h1 and h2, and nothing has restarted.    h3 has the only right one.
//	h3 has a wrong key, and a tool has written h1's and h2's again.         They have the right one.
//
// The files look the same in both cases. Only an etcd that is cut off shows that its CA is not the one in use.
func soleHostWithLoadedKey(hosts, majority []*cluster.Host, name cluster.KeyName) *cluster.Host {
	loaded := func(h *cluster.Host) bool {
		key := h.Shared.Key(name)
		return key != nil && len(key.Public) > 0 && !key.Unloaded
	}
	i := slices.IndexFunc(hosts, func(h *cluster.Host) bool { return loaded(h) && (name != cluster.EtcdCA || h.Etcd.Linearizable) })
	if i < 0 || slices.ContainsFunc(majority, loaded) {
		return nil
	}
	return hosts[i]
}

func keyDifference(h *cluster.Host, name cluster.KeyName, usual []*cluster.Host) (d difference, differs bool) {
	key := h.Shared.Key(name)
	if key == nil {
		return d, false
	}
	d = difference{host: h, key: name, onDisk: true, critical: true}
	others := slices.DeleteFunc(slices.Clone(usual), func(other *cluster.Host) bool { return other == h })
	private := privateVote(usual, key)
	usualKey, decided := private.winner(0)
	switch {
	case len(key.Public) == 0:
		d.text = fmt.Sprintf("%s is missing", key.File)
	case !slices.Contains(usual, h):
		d.text = fmt.Sprintf("its %s, %s, is another than that of %s", keyTitles[name], key.File, view.HostList(others))
		d.live = !key.Unloaded || name == cluster.EtcdCA && !h.Etcd.Linearizable
	case key.Private == "" && len(private) > 0:
		d.text = fmt.Sprintf("%s is missing", key.KeyFile)
	case len(private) > 1 && (!decided || usualKey != string(key.Private)):
		d.text = fmt.Sprintf("%s is another than that of %s", key.KeyFile, view.HostList(others))
	default:
		return d, false
	}
	return d, true
}

// describeTie gives the date of each CA, since k0s makes a new CA where a key is missing. The oldest is then the cluster's.
func describeTie(v vote, name cluster.KeyName) string {
	var sides []string
	for _, value := range slices.Sorted(maps.Keys(v)) {
		h := v[value][0]
		side := "one on " + view.HostList(v[value])
		for _, c := range view.Certificates(h, func(c cluster.Certificate) bool { return c.File == h.Shared.Key(name).File }) {
			side += ", made on " + view.Date(c.NotBefore)
		}
		sides = append(sides, side)
	}
	return fmt.Sprintf("no majority shares one %s: there is %s", keyTitles[name], strings.Join(sides, "; and "))
}

// HasOddKeys says how the host's CAs or keys differ from those of the majority, or is empty.
func HasOddKeys(s *engine.State, h *cluster.Host) string {
	for _, d := range keyDifferences(comparedHosts(s)) {
		if key := h.Shared.Key(d.key); d.host == h || d.host == nil && !d.live && key != nil && key.Unloaded {
			return describeDifference(d)
		}
	}
	return ""
}

// UnderClusterCA refuses a host whose etcd runs under another CA than its peers.
// Such a member looks broken, but has its data and needs only sync-keys.
func UnderClusterCA(s *engine.State, h *cluster.Host) plan.Decision {
	for _, d := range keyDifferences(comparedHosts(s)) {
		if d.host == h && d.key == cluster.EtcdCA && d.live {
			return engine.Refuse(plan.RefusedNextStart, "%s has a member's data, but %s", view.NameOf(h), d.text).
				Remedy("run `%s` first", s.Command(plan.Request{Play: plan.SyncKeys, Host: h.ID}))
		}
	}
	return engine.Go()
}

func describeDifference(d difference) string {
	if d.host == nil {
		return d.text
	}
	return fmt.Sprintf("on %s, %s", view.NameOf(d.host), d.text)
}

func isOddKey(s *engine.State, h *cluster.Host, name cluster.KeyName) bool {
	return slices.ContainsFunc(keyDifferences(comparedHosts(s)), func(d difference) bool { return d.host == h && d.key == name })
}
