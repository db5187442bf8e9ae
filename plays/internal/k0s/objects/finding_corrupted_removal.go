package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const CorruptedRemoval plan.Code = "corrupted-removal"

func init() {
	Part.AddChecks(engine.Check{
		Code:       CorruptedRemoval,
		Severity:   plan.Critical,
		Rank:       70,
		MKEVerdict: "corrupted removal",
		Summary:    "an EtcdMember says that its member has left, but the member still votes",
		Meaning: "spec.leave is true and Joined is False, yet etcd lists the member. k0s looked it up by its lower-cased " +
			"name, missed it, and reported success. Resetting the host now would leave a dead voter.",
		Cure: "Have the host rejoin or, if it is to go, remove the member. Never restart it: that cancels the leave and hides the " +
			"fault. Do it before an upgrade, since a k0s that matches by ID would remove the member without warning.",
		Play: plan.RemoveMember,

		ForbidsReboot: engine.OfItsHost,
		Find:          func(r *engine.Report) { reportObjects(r, CorruptedRemoval) },
	})
}
