package join

import (
	"fmt"
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionCopyBinary copies a peer's k0s binary to the host that is to join.
const actionCopyBinary plan.Action = "copy-binary"

func init() {
	addJoinRule(actionCopyBinary, engine.Rule{
		Judge: judgeCopyBinary,
		Op: func(s *engine.State, step plan.Step) op.Op {
			in := installOf(s, step)
			peers := in.Peer.Setup
			return op.CopyBinary{From: in.Peer.ID, Source: peers.Binary, Version: peers.Version, Path: in.binary()}
		},
		Pending: pendingBinary,
		Project: projectBinary,
		Effect:  engine.Says("the host has the k0s that its peers run"),
		Refusal: plan.RefusedJoinBlocked,
		Impact: engine.Impact{
			Takes: 30 * time.Second, Guessed: true,
			WayBack: "delete the binary; one that was there before is kept beside it as a hidden file",
		},
	})
}

func judgeCopyBinary(s *engine.State, step plan.Step) plan.Decision {
	if pastPreparing(s, step) || pendingBinary(s, step) == "" {
		return engine.Done("it has the k0s that its peers run")
	}
	return mayJoin(s, step)
}

func pendingBinary(s *engine.State, step plan.Step) string {
	if in := installOf(s, step); in.needsBinary() {
		return fmt.Sprintf("%s does not have k0s %s", in.host.ID, in.Peer.K0s.DiskVersion)
	}
	return ""
}

func projectBinary(s *engine.State, step plan.Step) {
	in := installOf(s, step)
	setup := *in.host.Setup
	setup.Binary = in.binary()
	setup.Version = in.Peer.K0s.DiskVersion
	in.host.Setup = &setup
	if !view.LacksService(in.host) {
		in.host.K0s.Binary = setup.Binary
		in.host.K0s.DiskVersion = setup.Version
	}
}
