package controller

import (
	"strings"
	"testing"
)

func TestMembersAreMatchedByIDFromEachLinesOwnBoundary(t *testing.T) {
	for text, want := range map[string]bool{
		"v1.32.11+k0s.0": false, "v1.33.13+k0s.1": false, "v1.34.10+k0s.0": false, "v1.34.99": false,
		"v1.35.4+k0s.0": false, "v1.35.5-rc.0+k0s.0": true, "1.35.5": true, "v1.35.12+k0s.0": true,
		"v1.36.0": false, "v1.36.0+k0s.1": false, "v1.36.0-rc.1+k0s.0": false,
		"v1.36.1-rc.0+k0s.0": true, "v1.36.1+k0s.0\n": true, "v1.37.0-alpha.1+k0s.0": true,
	} {
		v, err := ParseVersion(text)
		if err != nil || v.MatchesByID() != want {
			t.Errorf("%q: by ID is %v (%v), want %v", text, v.MatchesByID(), err, want)
		}
	}
}

func TestWhatIsNoK0sVersionIsRefusedWithAHint(t *testing.T) {
	for text, hint := range map[string]string{"4.1.3": "MKE", "v1.36": "all three",
		"latest": "all three", "2.0.0": "v1.35.5", "": "all three"} {
		if _, err := ParseVersion(text); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q: got %v, want a hint with %q", text, err, hint)
		}
	}
}
