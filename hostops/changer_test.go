package hostops

import (
	"errors"
	"testing"

	"muster/cluster"
	"muster/internal/op"
)

type unknownOp struct{}

func (unknownOp) Text() string { return "" }

func TestDoSendsNothingForAnOperationThatIsUnfitOrDone(t *testing.T) {
	k0s := op.K0s{Binary: "/k0s", DataDir: "/data"}
	service := op.Service{Init: cluster.Systemd, Name: "k0scontroller"}
	unmanaged := op.Service{Name: "k0scontroller"}
	lease := func(name string) op.Delete {
		return op.Delete{Kubectl: k0s.Kubectl(), Resource: cluster.Resource{Kind: cluster.KindLease, Name: name}}
	}
	// With no dialer, sending anything would panic.
	var c Changer
	for _, o := range []op.Op{
		lease(""), lease(".."), lease("a/../b"), lease("a?x=1"),
		nil,
		unknownOp{},
		// A leave without an address would remove the local member.
		op.Leave{K0s: k0s},
		op.Leave{K0s: k0s, PeerAddress: "a\nb"},
		op.Restart{Service: unmanaged},
		op.Start{Restart: op.Restart{Service: unmanaged}},
		op.Stop{Service: unmanaged, Stopped: true, Disabled: true},
		op.AddTokenFile{Service: unmanaged, Path: "/t"},
		op.Join{Service: unmanaged},
		op.CallAPI{Kubectl: k0s.Kubectl()},
		op.Drain{Kubectl: k0s.Kubectl(), Node: "--all"},
		op.Uncordon{Kubectl: k0s.Kubectl()},
		op.SetHostname{Name: "a b"},
		op.SetAside{Paths: []string{"/a\n/b"}},
		op.InvalidateToken{K0s: k0s, Hostname: "../x"},
		op.Manage{Kubectl: op.Argv{"true"}},
	} {
		if _, err := c.Do(t.Context(), o, nil); err == nil {
			t.Errorf("%#v was accepted", o)
		}
	}
	for want, o := range map[error]op.Op{
		op.ErrBlocked:  op.SaveMachine{},
		op.ErrDeclined: op.RestoreFile{Source: "other"},
	} {
		if result, err := c.Do(t.Context(), o, nil); !errors.Is(err, want) || result.Change != op.Harmless {
			t.Errorf("%#v gives %+v, %v", o, result, err)
		}
	}
	if result, _ := c.Do(t.Context(), op.SetAside{Paths: []string{"/a\n/b"}}, nil); result.Change != op.Harmless {
		t.Errorf("a path that was never sent gives %+v", result)
	}
	for _, o := range []op.Op{op.Stop{Service: service, Stopped: true, Disabled: true}, op.SetAside{}} {
		if result, err := c.Do(t.Context(), o, nil); err != nil || result.Change != op.AlreadyDone {
			t.Errorf("%#v gives %+v, %v", o, result, err)
		}
	}
}
