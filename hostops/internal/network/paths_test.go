package network

import (
	"testing"

	"muster/cluster"
)

func TestCurlsTwoTriesTellWhyAPathFails(t *testing.T) {
	for _, c := range []struct {
		status           int
		short, complaint string
		want             cluster.PathState
	}{
		{0, "none", "", cluster.PathOpen},
		{6, "none", "Could not resolve host: cp-2", cluster.PathUnresolved},
		{28, "28:0.000000", "Resolving timed out after 3000 milliseconds", cluster.PathUnresolved},
		{7, "none", "Connection refused", cluster.PathRefused},
		{7, "none", "No route to host", cluster.PathBlocked},
		{28, "28:0.000000", "Timeout was reached", cluster.PathBlocked},
		{28, "28:0.000310", "Operation timed out", cluster.PathSilent},
		{28, "0:0.000310", "Operation timed out", cluster.PathLosesLarge},
		{56, "none", "sslv3 alert bad certificate", cluster.PathRejectsTLS},
		{35, "none", "tlsv1 alert unknown ca", cluster.PathRejectsTLS},
		{35, "none", "no ciphers available", cluster.PathUnknown},
	} {
		if got := stateOf(c.status, c.short, c.complaint, true); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
	if got := stateOf(56, "none", "certificate required", false); got != cluster.PathOpen {
		t.Errorf("a refusal of a client without a key gives %s", got)
	}
}
