package op

import "testing"

// An upgrade leaves binaries under these names on a host, so every later release must read them.
func TestTheStoredNamesOfBinariesAreRead(t *testing.T) {
	const binary, version = "/usr/local/bin/k0s", "v1.34.3+k0s.0"
	const kept, staged = "/usr/local/bin/.k0s-v1.34.3+k0s.0.muster-20270102T120000.000Z", "/usr/local/bin/.k0s-v1.34.3+k0s.0.muster-new"
	if KeptVersion(binary, kept) != version || KeptVersion(binary, staged) != "" || KeptBinary(binary, version)+"20270102T120000.000Z" != kept {
		t.Errorf("%s is not read as the kept %s", kept, version)
	}
	if StagedVersion(binary, staged) != version || StagedVersion(binary, kept) != "" || StagedBinary(binary, version) != staged {
		t.Errorf("%s is not read as the staged %s", staged, version)
	}
}
