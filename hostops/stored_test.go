package hostops

import (
	"errors"
	"strings"
	"testing"

	"muster/internal/lab"
	"muster/internal/op"
)

// Another release of muster may have left these records on a host, so no sample here may change.

func TestAStoredLockIsRead(t *testing.T) {
	p := newPractice(t, lab.Named("a"))
	h := p.lab.Hosts[0]
	next := p.dialer.Changer(p.listed[0], op.Claim{Token: "next", Holder: "next"})
	must(t, h.WriteFile("/run/muster/lock.7", "99999999 K7QX ops@laptop, pid 4711\n"))
	want := op.HeldError{Holder: "ops@laptop, pid 4711", Expiry: 99999999}
	if held, isHeld := errors.AsType[*op.HeldError](next.Lock(t.Context())); !isHeld || *held != want {
		t.Errorf("a lock that is held gives %v", held)
	}
	must(t, errors.Join(h.WriteFile("/run/muster/lock.7", "0 K7QX ops@laptop, pid 4711\n"), h.WriteFile("/run/muster/busy", "99999999 K7QX \n")))
	if err := next.Lock(t.Context()); !errors.As(err, new(*op.HeldError)) {
		t.Errorf("a change that still runs gives %v", err)
	}
	must(t, h.WriteFile("/run/muster/busy", "0 K7QX \n"))
	must(t, next.Lock(t.Context()))
}

func TestAStoredTokenIDIsRead(t *testing.T) {
	p := newPractice(t, lab.Named("a"))
	must(t, p.lab.Hosts[0].WriteFile("/var/lib/muster/tokens/cp-2", "k3x9ab\n"))
	p.want(p.hosts[0], op.InvalidateToken{K0s: op.K0sOn(p.hosts[0]), Hostname: "cp-2"}, op.Changed, nil)
	if changes := p.lab.Changes(); len(changes) != 1 || !strings.Contains(changes[0].Command, "token invalidate k3x9ab") {
		t.Errorf("got %v", changes)
	}
}
