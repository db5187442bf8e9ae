package inventory

import (
	"errors"
	"strings"
	"testing"

	"muster/inventory/internal/source"
)

// checkLoaded fails for an error without a place, and for a login that ssh or a shell could misread.
func checkLoaded(t *testing.T, text string) {
	// An include would read this machine's files.
	decoded, _ := source.DecodeText(strings.NewReader(text))
	decoded, _ = source.WithoutStrayBytes(decoded)
	if strings.Contains(strings.ToLower(decoded), "include") {
		return
	}
	fleet, err := loadText(text)
	if _, ours := errors.AsType[*Error](err); err != nil {
		if !ours {
			t.Fatalf("an error without a place: %v", err)
		}
		return
	}
	for _, c := range fleet.Clusters {
		for _, h := range c.Hosts {
			for hop := &h.Connection; hop != nil; hop = hop.Bastion {
				if hop.Address == "" || hop.Transport == "" || strings.HasPrefix(hop.Address, "-") ||
					strings.HasPrefix(hop.User, "-") ||
					strings.ContainsAny(hop.Address+hop.User, " \n;$`'\"") {
					t.Fatalf("let through %+v", hop)
				}
			}
		}
		if c.Name == "" || len(c.Hosts) == 0 {
			t.Fatalf("let through %+v", c)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Add(nativeHead + "defaults: {openSSH: {options: {ProxyJump: a}}}\nclusters: [{hosts: [a]}]\n" +
		"plays: [{play: repair}]\nignore: [{until: 2027-01-01}]")
	f.Add("apiVersion: launchpad.mirantis.com/v1\nspec: {hosts: [{role: manager, address: a, sshPort: 1}]}")
	f.Add("[masters]\n:1")
	f.Fuzz(checkLoaded)
}

// FuzzAnsibleSettings gives one text to the readers of templates and of ssh arguments.
func FuzzAnsibleSettings(f *testing.F) {
	f.Add(`-J {{ hostvars[groups['masters'][0]].site.names | first | default(lookup('env', 'A') or "b", true) ~ '.x' }}`)
	f.Add(`-qp2 -o ProxyCommand="ssh -W %h:%p -o 'ProxyCommand ssh b nc %%h %%p' -l u -i k a" -oUser=x`)
	f.Fuzz(func(t *testing.T, text string) {
		checkLoaded(t, "masters:\n  hosts: {a: }\n  vars:\n    site: {names: [x]}\n    ansible_ssh_common_args: >-\n      "+text)
	})
}
