package etcd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const codeControllersDiffer plan.Code = "controllers-differ"

// reasonUnloadedKeys marks the findings that a restart would make worse.
const reasonUnloadedKeys = "a controller has other keys on disk than its peers"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeControllersDiffer,
		Severity: plan.Warning,
		Rank:     7,
		Latent:   true,
		Summary:  "a key, a CA or a cluster-wide setting differs between controllers",
		Meaning: "The finding names the odd host, and what it runs with or has on disk. It is critical once the host runs with a CA, " +
			"a key or a service network that its peers do not share. A member under another etcd CA still has its data. " +
			"A setting that is being changed on one host after another is for information only.",
		Cure: "For a CA or a key, sync-keys copies that of the majority. For a setting, correct it and restart the controller.",
		Play: plan.SyncKeys,

		ForbidsReboot: func(f plan.Finding, host cluster.HostID) bool {
			return (f.Host == host || f.Host == "") && f.Reason == reasonUnloadedKeys
		},
		Find: findDifferences,
	})
}

func findDifferences(r *engine.Report) {
	hosts := comparedHosts(r.State)
	all := keyDifferences(hosts)
	if upgrade := UpgradeUnderWay(r.State); !r.AtWork() && (upgrade.Sign == "" || upgrade.Stuck) {
		all = append(all, settingDifferences(hosts)...)
	}
	// The cures differ, so a host has one finding each for its keys, its key for Secrets, a rolling change, and the rest.
	for _, h := range append(hosts, nil) {
		only := func(fits func(difference) bool) []difference {
			return slices.DeleteFunc(slices.Clone(all), func(d difference) bool { return d.host != h || !fits(d) })
		}
		if keys := only(func(d difference) bool { return d.key != "" }); len(keys) > 0 {
			cureKeys(r, reportDifferences(r, keys), keys[0])
		}
		if secrets := only(difference.isOfSecrets); len(secrets) > 0 {
			cureSecrets(reportDifferences(r, secrets), secrets[0])
		}
		if rest := only(func(d difference) bool { return d.key == "" && !d.isOfSecrets() && d.rolledTo == nil }); len(rest) > 0 {
			cureSettings(r, reportDifferences(r, rest), rest)
		}
		if rolling := only(func(d difference) bool { return d.rolledTo != nil }); len(rolling) > 0 {
			noteRollingChange(reportDifferences(r, rolling), rolling[0])
		}
	}
}

func (d difference) isOfSecrets() bool { return keysForSecrets.MatchString(d.setting.Name) }

// lacksFile reports whether the host has no key for Secrets where its configuration names one.
func (d difference) lacksFile() bool {
	return d.isOfSecrets() && d.setting.OnDisk == cluster.MissingFile && d.host != nil
}

// reportDifferences makes one finding of differences that all have the same host, or all have none.
func reportDifferences(r *engine.Report, all []difference) (f *engine.Found) {
	const most = 4
	var texts []string
	for _, d := range all[:min(len(all), most)] {
		texts = append(texts, d.text)
	}
	if len(all) > most {
		texts = append(texts, fmt.Sprintf("and %d more settings differ", len(all)-most))
	}
	h := all[0].host
	if h == nil {
		f = r.AboutCluster("%s", strings.Join(texts, "; "))
	} else {
		f = r.AboutHost(h, "%s differs: %s", view.NameOf(h), strings.Join(texts, "; "))
	}
	// A controller that fails to start has no running values, so its files decide the severity.
	fails := h != nil && (view.APIFails(h) || h.Service.Active && !h.Etcd.Linearizable && h.Etcd.HasData)
	if slices.ContainsFunc(all, func(d difference) bool {
		return d.critical && (d.live || fails && !h.Shared.Running || fails && d.key != "")
	}) {
		f.Severity = plan.Critical
		f.Explains = h == nil || fails || all[0].key == cluster.EtcdCA
	}
	return f
}

func cureKeys(r *engine.Report, f *engine.Found, first difference) {
	switch {
	case first.host == nil && !first.live:
		f.ByHand("Restart nothing yet. If that write was a mistake, copy the running pair back over it. If it was right, run `%s` for the other.",
			r.Command(plan.Request{Play: plan.SyncKeys, Host: "HOST"}))
	case first.host == nil:
		f.ByHand("The members' data is sound. k0s makes a new CA where a key is missing, so the oldest is most likely the cluster's. "+
			"Of two controllers, run `%s` for the other. Of more, first copy the right pair by hand until a majority has it.",
			r.Command(plan.Request{Play: plan.SyncKeys, Host: "HOST"}))
		return
	case r.Has(plan.SyncKeys):
		f.Remedy = "Give it the CAs and keys that its peers share. Its own are kept."
	default:
		f.ByHand("Copy those files from a peer, and restart the controller.")
	}
	if first.key == cluster.EtcdCA && first.live {
		f.Message += "; it is the same member, and has its data"
	}
	if f.Severity != plan.Critical {
		f.Reason = reasonUnloadedKeys
	}
}

// howToMergeKeys is the only safe remedy for two encryption keys that may both have been used.
const howToMergeKeys = "Replace no key, since Secrets may have been written with each. " +
	"Give every controller one file with the providers of " +
	"all of them, the majority's first, and restart each. Then run `kubectl get secrets -A -o json | kubectl replace -f -`. " +
	"Only then take the other keys out."

func cureSecrets(f *engine.Found, d difference) {
	if d.lacksFile() && f.Request.Play != "" {
		f.Remedy = "Give it the file that its peers share."
		return
	}
	f.ByHand(howToMergeKeys)
}

func cureSettings(r *engine.Report, f *engine.Found, all []difference) {
	h := all[0].host
	if h == nil {
		f.ByHand("Choose one value, write it on every controller, and run `%s`.", r.Command(plan.Request{Play: plan.Restart}))
		return
	}
	restart := plan.Request{Play: plan.Restart, Member: f.MemberID}
	switch {
	case !slices.ContainsFunc(all, func(d difference) bool { return d.onDisk }) && f.MemberID != 0:
		f.Remedy = "Its files are right. Restart it."
		f.Request = restart
	case slices.ContainsFunc(all, func(d difference) bool { return d.live }) && h.Service.Init != "" && f.MemberID != 0:
		f.ByHand("Make it as on its peers, in %s on %s, and run `%s`.", whereSet(h, all[0]), view.NameOf(h), r.Command(restart))
	default:
		f.ByHand("Make it as on its peers, in %s on %s. If the change is meant, make it on every controller.",
			whereSet(h, all[0]), view.NameOf(h))
	}
}

// noteRollingChange lowers the finding to information.
// It is not dropped, since a host that has just restarted with a wrong value looks the same as a rolling change.
func noteRollingChange(f *engine.Found, d difference) {
	f.Severity = plan.Info
	f.Message += fmt.Sprintf("; %s started %s ago, so this is taken for a rolling change",
		view.NameOf(d.rolledTo), view.Span(d.rolledTo.Shared.Age(d.setting.Name)))
	f.ByHand("If the change is meant, finish it on every controller. If not, take it back. It is a warning once it has stood still for %s.",
		view.Span(stuckAfter))
}

func whereSet(h *cluster.Host, d difference) string {
	if strings.HasPrefix(d.setting.Name, "k0s --") {
		return "the k0scontroller service"
	}
	return cmp.Or(d.setting.File, h.Shared.Source)
}
