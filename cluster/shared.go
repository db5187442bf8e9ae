package cluster

import (
	"slices"
	"strings"
	"time"
)

// A Digest stands for a secret. It is keyed anew by each run of muster, and the key is never stored.
// Two digests of one run can be compared, and nothing can be guessed from one.
type Digest string

// KeyName names a pair of files that every controller must have alike.
type KeyName string

// The pairs, by their place in the PKI. k0s gives each controller a front-proxy CA of its own.
const (
	KubernetesCA KeyName = "ca"
	EtcdCA       KeyName = "etcd/ca"
	TokenKey     KeyName = "sa"
	FrontProxyCA KeyName = "front-proxy-ca"
)

// SharedKey is one host's copy of such a pair.
type SharedKey struct {
	Name    KeyName `json:"name"`
	File    string  `json:"file"`
	KeyFile string  `json:"keyFile"`
	// Public has each certificate or public key of File, and is empty if that is missing. So is Private if KeyFile is.
	Public  []Fingerprint `json:"public,omitempty"`
	Private Digest        `json:"private,omitempty"`
	// Unloaded is set if File was written after the API server started.
	Unloaded bool `json:"unloaded,omitempty"`
}

// These stand in a [SharedSetting] for the content of a file.
const (
	MissingFile = "a file that is missing"
	// EarlierFile is what a program has read of a file that has changed since. It equals nothing, and differs from nothing.
	EarlierFile = "an earlier content"
)

// SharedSetting is one setting of a controller. An empty value means that it is not set, or is zero.
type SharedSetting struct {
	// Name reads as spec.network.serviceCIDR, or as kube-apiserver --feature-gates.
	Name    string `json:"name"`
	Running string `json:"running,omitempty"`
	OnDisk  string `json:"onDisk,omitempty"`
	// Written is set if OnDisk stands in a file. Otherwise it is a default.
	Written bool `json:"written,omitempty"`
	// Pending is set if the next start would change it.
	Pending bool `json:"pending,omitempty"`
	// Own is set if each controller may have its own value.
	Own bool `json:"own,omitempty"`
	// Hidden is set if the values are digests. File is set if they are those of a file's content.
	Hidden bool   `json:"hidden,omitempty"`
	File   string `json:"file,omitempty"`
}

// Shared is what a controller has of the things that all must agree on.
type Shared struct {
	Keys []SharedKey `json:"keys,omitempty"`
	// Settings are read in an audit only. Running and OnDisk say which of their values are known.
	Settings []SharedSetting `json:"settings,omitempty"`
	Running  bool            `json:"running,omitempty"`
	OnDisk   bool            `json:"onDisk,omitempty"`
	// Source is where a person changes the settings, and AgeSeconds is how long ago the running ones were read.
	Source     string `json:"source,omitempty"`
	AgeSeconds int    `json:"ageSeconds,omitempty"`
	// ProgramAgeSeconds takes its place for a program that starts apart from the API server, as each static pod does.
	ProgramAgeSeconds map[string]int `json:"programAgeSeconds,omitempty"`
}

// Age is how long ago the running value of a setting was read.
func (s *Shared) Age(setting string) time.Duration {
	program, _, _ := strings.Cut(setting, " ")
	seconds, apart := s.ProgramAgeSeconds[program]
	if !apart {
		seconds = s.AgeSeconds
	}
	return time.Duration(seconds) * time.Second
}

// Key returns nil if the host need not have that pair.
func (s *Shared) Key(name KeyName) *SharedKey {
	if i := slices.IndexFunc(s.Keys, func(k SharedKey) bool { return k.Name == name }); i >= 0 {
		return &s.Keys[i]
	}
	return nil
}

// Setting is zero but for its name if the host does not have it.
func (s *Shared) Setting(name string) SharedSetting {
	if i := slices.IndexFunc(s.Settings, func(own SharedSetting) bool { return own.Name == name }); i >= 0 {
		return s.Settings[i]
	}
	return SharedSetting{Name: name}
}

// DropAgreed leaves out the keys and settings on which all hosts agree, since a fleet has millions of those.
// Whatever is left out is left out on every host, and so still compares as equal.
func (o *Observation) DropAgreed() {
	differ := map[string]bool{}
	keysDiffer := false
	for i := range o.Hosts {
		own := &o.Hosts[i].Shared
		for k := range o.Hosts {
			other := &o.Hosts[k].Shared
			for _, key := range own.Keys {
				theirs := other.Key(key.Name)
				keysDiffer = keysDiffer || theirs != nil && (!slices.Equal(key.Public, theirs.Public) || key.Private != theirs.Private)
			}
			for n, s := range own.Settings {
				// Controllers that agree have the same list, which spares the search.
				same := n < len(other.Settings) && other.Settings[n] == s
				if s.Pending || !s.Own && !same && own.differsFrom(other, s) {
					differ[s.Name] = true
				}
			}
		}
	}
	for i := range o.Hosts {
		shared := &o.Hosts[i].Shared
		kept := slices.DeleteFunc(shared.Settings, func(s SharedSetting) bool { return !differ[s.Name] })
		// Only a new slice lets go of the old one's memory.
		shared.Settings = append([]SharedSetting(nil), kept...)
		if !keysDiffer {
			shared.Keys = nil
		}
	}
}

func (s *Shared) differsFrom(other *Shared, own SharedSetting) bool {
	theirs := other.Setting(own.Name)
	return s.Running && other.Running && own.Running != theirs.Running || s.OnDisk && other.OnDisk && own.OnDisk != theirs.OnDisk
}
