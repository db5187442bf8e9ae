package op

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
)

// An Adaptation turns one controller's flags and settings into another's. The plan applies it
// to a copy without secrets and hostops to the original, so that both make the same changes.
type Adaptation struct {
	// Own maps each address and name of the peer to that of the new host.
	Own                                       map[string]string
	PeerAddress, Hostname, DataDir, TokenFile string
	// KeepsNoMember leaves out the peer address, with which --single would no longer mean kine.
	KeepsNoMember bool
}

// An Edit changes one setting. If Old is empty it adds the setting, or appends to the list at a Path that ends in [].
type Edit struct{ Path, Old, New string }

// PeerAddressSetting is always written. Without it, k0s would take the first address that it finds.
const PeerAddressSetting = "spec.storage.etcd.peerAddress"

// hostOrPath matches a whole address or name, and a whole path, so that a
// host named k0s is not found in /etc/k0s and 10.0.0.1 is not found in 10.0.0.12.
var hostOrPath = regexp.MustCompile(`[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*|//[\w.-]+|[\w./-]+`)

// Rewrite replaces each address or name in a text that Own maps.
func (a Adaptation) Rewrite(value string) string {
	return hostOrPath.ReplaceAllStringFunc(value, func(word string) string {
		host := strings.TrimPrefix(word, "//")
		return strings.TrimSuffix(word, host) + cmp.Or(a.Own[host], host)
	})
}

// shared matches the settings that must be equal on all controllers, even where they name one of them.
var shared = regexp.MustCompile(`externalAddress|service-account-|api-audiences|oidc-|virtualIPs|virtualServers|unicastPeers`)

// RewriteUnlessShared is [Adaptation.Rewrite] for a setting with its name, such as a flag.
func (a Adaptation) RewriteUnlessShared(setting string) string {
	if shared.MatchString(setting) {
		return setting
	}
	return a.Rewrite(setting)
}

// Edits lists the changes to a peer's settings.
//
//	spec.api.address: PEER                        becomes the new host's
//	spec.api.externalAddress: PEER                stays, since it is the whole cluster's
//	spec.api.sans: [PEER]                         gets the new host's too
//	unicastSourceIP: PEER, unicastPeers: [OTHER]  becomes the new host's, and the list gets PEER
func (a Adaptation) Edits(settings []cluster.Setting) (edits []Edit) {
	// find returns the index of a value in a list, or -1.
	find := func(list, value string) int {
		return slices.IndexFunc(settings, func(s cluster.Setting) bool { return strings.HasPrefix(s.Path, list+"[") && s.Value == value })
	}
	for _, s := range settings {
		const sans = "spec.api.sans"
		switch value := a.valueOf(s); {
		case value == s.Value:
		case !strings.HasPrefix(s.Path, sans):
			edits = append(edits, Edit{s.Path, s.Value, value})
		case find(sans, value) < 0:
			edits = append(edits, Edit{Path: sans + "[]", New: value})
		}
		if instance, isSource := strings.CutSuffix(s.Path, ".unicastSourceIP"); isSource {
			peers := Edit{Path: instance + ".unicastPeers[]", New: s.Value}
			if i := find(instance+".unicastPeers", a.valueOf(s)); i >= 0 {
				peers = Edit{settings[i].Path, settings[i].Value, s.Value}
			}
			edits = append(edits, peers)
		}
	}
	if !a.KeepsNoMember && !slices.ContainsFunc(settings, func(s cluster.Setting) bool { return s.Path == PeerAddressSetting }) {
		edits = append(edits, Edit{Path: PeerAddressSetting, New: a.PeerAddress})
	}
	return edits
}

func (a Adaptation) valueOf(s cluster.Setting) string {
	switch {
	case s.Path == PeerAddressSetting:
		return a.PeerAddress
	case s.Path == "spec.storage.etcd.extraArgs.name":
		return a.Hostname
	case strings.HasPrefix(s.Path, "spec.storage.etcd.rawArgs") && strings.HasPrefix(s.Value, "--name="):
		return "--name=" + a.Hostname
	case shared.MatchString(s.Path):
		return s.Value
	}
	return a.RewriteUnlessShared(s.Value)
}

// Flags changes a peer's flags, each of which is one word such as --name=value.
func (a Adaptation) Flags(peers []string) []string {
	flags := []string{"--config=" + ConfigFileOf(peers), "--data-dir=" + a.DataDir, "--token-file=" + a.TokenFile}
	for _, flag := range peers {
		if name, _, _ := strings.Cut(flag, "="); !slices.Contains([]string{"--config", "--data-dir", "--token-file"}, name) {
			flags = append(flags, a.Rewrite(flag))
		}
	}
	return flags
}

// ConfigFileOf is the file that k0s reads with these flags.
func ConfigFileOf(flags []string) string {
	for _, flag := range flags {
		if file, given := strings.CutPrefix(flag, "--config="); given {
			return file
		}
	}
	return "/etc/k0s/k0s.yaml"
}
