package cluster

// Setup is what it takes to install k0s on one host as it is installed on another.
// It is read only while a listed host has no k0s that could join.
type Setup struct {
	// Problem is why the rest could not be read.
	Problem string `json:"problem,omitempty"`
	// Arch is what `uname -m` prints.
	Arch string `json:"arch,omitempty"`
	// Init is the host's init system, whether or not that knows k0s.
	Init InitSystem `json:"init,omitempty"`
	// Binary is where k0s is, or where the inventory wants it. Version is empty if none runs from there.
	Binary     string `json:"binary,omitempty"`
	Version    string `json:"version,omitempty"`
	BinarySize int64  `json:"binarySize,omitempty,string"`
	// DataDir is the one that the inventory names.
	DataDir string `json:"dataDir,omitempty"`
	Keys    Keys   `json:"keys,omitzero"`
	// Unmounted are all such file systems of the host, since the data directory may not be chosen yet.
	Unmounted []Mount `json:"unmounted,omitempty"`

	// The rest is read where k0s runs, and has its secrets taken out.

	// Flags are those of `k0s controller`, and Variables are the names in its environment.
	Flags     []string `json:"flags,omitempty"`
	Variables []string `json:"variables,omitempty"`
	// Settings are the parts of the configuration that may differ from host to host.
	Settings []Setting `json:"settings,omitempty"`
	// Additions are the drop-ins and environment files that `k0s install` would not write.
	Additions []string `json:"additions,omitempty"`
	// Unbundled is set if this k0s takes etcd and Kubernetes from the PATH.
	Unbundled bool `json:"unbundled,omitempty"`
}

// Setting is one value of a YAML file. Its path reads as spec.api.sans[0].
type Setting struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}
