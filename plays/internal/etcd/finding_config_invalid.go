package etcd

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "config-invalid",
		Severity: plan.Warning,
		Rank:     10,
		Latent:   true,
		Summary:  "the controller would not start with the configuration on disk",
		Meaning: "`k0s config validate` rejects the file that the next start would read, or etcd or the API server exits because " +
			"of a flag. A running k0s keeps working until it is restarted or its host reboots. The finding is critical once " +
			"it has stopped. On kubeadm, a manifest of the control plane may also be missing or not valid.",
		Cure: "Correct the file, until `k0s config validate --config FILE` passes, and only then restart k0s. " +
			"That command does not check extraArgs, so correct the flag that the finding names.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findInvalidConfigs,
	})
}

func findInvalidConfigs(r *engine.Report) {
	for _, h := range r.Controllers() {
		if check := h.K0s.Config; check.Invalid && !r.NoMemberOn(h) {
			f := r.AboutHost(h, "on %s, k0s rejects %s: %s", view.NameOf(h), check.File, check.Problem)
			f.ByHand("Correct %s on %s, until `k0s config validate --config %[1]s` passes. Do not restart k0s before that.",
				check.File, view.NameOf(h))
			f.Remedy += describeKeptFiles(h)
			switch {
			case h != r.Only():
			case goneData(h) == "":
				f.ComesFirst = true
			default:
				// With its data gone and its file corrected, k0s would create an empty cluster at its next automatic restart.
				f.After = DataDamaged
			}
			if !h.Etcd.Running && (h.K0s.Version == "" || h.Vitals.Exit.Program == "k0s") {
				f.Severity = plan.Critical
				f.Explains = true
			}
		}
	}
	findBadManifests(r)
	for _, f := range reportFailing(r, view.BadFlag) {
		h := r.Host(f.Host)
		place := cmp.Or(h.Pod.Manifest, h.Etcd.Settings.File, "the extraArgs of its k0s.yaml")
		f.ByHand("Correct that flag of %s on %s, in %s.", h.Vitals.Exit.Program, view.NameOf(h), place)
		thenStart(r, f)
		if h.Distribution == cluster.K0s && (h.Etcd.Running || h.K0s.KeepsNoMember() && !view.IsDown(h)) {
			f.Remedy += " k0s reads the file only at its start, so restart it afterwards."
		}
	}
}

func findBadManifests(r *engine.Report) {
	for _, h := range r.Examined() {
		for _, program := range h.Pod.BadManifests {
			phase := "control-plane " + strings.TrimPrefix(program, "kube-")
			f := r.AboutHost(h, "on %s, /etc/kubernetes/manifests/%s.yaml is missing or not valid", view.NameOf(h), program)
			f.ByHand("Correct that file on %s or put it back. Without a copy, run `kubeadm init phase %s --config FILE` there, "+
				"with the cluster's configuration and that node's address.", view.NameOf(h), phase)
			if program == "etcd" {
				// The manifest that kubeadm would write could found a cluster.
				f.ByHand("Correct that file on %s, or put a copy of it back.", view.NameOf(h))
			}
			f.Explains = program == "etcd" || program == "kube-apiserver" && view.APIFails(h)
			if failsOnEveryController(r.State, program) {
				f.Severity = plan.Critical
			}
		}
	}
}
