package kubeadm

import (
	"testing"

	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
)

func TestHeldBackQuotesTheMachineOrItsHealthCheck(t *testing.T) {
	const (
		waiting = `{"type": "OwnerRemediated", "status": "False", "message": "no\u001b retries"}`
		terse   = `{"type": "OwnerRemediated", "status": "False", "reason": "WaitingForRemediation"}`
		allowed = `{"type": "RemediationAllowed", "status": "True"}`
		tooMany = `{"type": "RemediationAllowed", "status": "False", "message": "too many"}`
	)
	for _, c := range []struct{ machine, check, checkOf, want string }{
		{"", allowed, "edge", ""},
		{waiting, allowed, "edge", script.Printable("no\x1b retries")},
		{terse, allowed, "edge", "WaitingForRemediation"},
		{"", tooMany, "edge", "MachineHealthCheck b allows no remediation: too many"},
		{"", tooMany, "other", ""},
	} {
		items, err := kube.DecodeList[spec]([]byte(`{"items": [
			{"metadata": {"name": "a"}, "status": {"conditions": [` + c.machine + `]}},
			{"metadata": {"name": "b"}, "spec": {"clusterName": "` + c.checkOf + `"},
			"status": {"conditions": [` + c.check + `]}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := heldBack(items[0], "edge", items[1:]); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
