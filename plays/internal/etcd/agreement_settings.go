package etcd

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

var (
	keysForSecrets = regexp.MustCompile(`--encryption-provider-config$`)
	// If one of these differs, an API server rejects what another has written or signed.
	criticalSettings = regexp.MustCompile(`--(encryption-provider-config|service-cluster-ip-range|service-account-(issuer|.*key-file)|` +
		`etcd-prefix)$|\.(serviceCIDR|etcdPrefix|storage\.type)$`)
)

func settingDifferences(hosts []*cluster.Host) (all []difference) {
	var names []string
	for _, h := range hosts {
		for _, setting := range h.Shared.Settings {
			if !setting.Own {
				names = append(names, setting.Name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, differencesIn(hosts, name)...)
	}
	return all
}

// differencesIn compares one setting twice: among the values that run, and among those on disk.
//
//	Runs      On disk
//	a a a     a a b     h3's next start would make it differ.
//	a a b     a a a     h3 needs a restart. Its file was put right after its start.
//	b a a     b b b     A rolling change, if h1 was the last to start and that was not long ago.
//	a a b     a a b     h3 differs. That may be a rolling change too, which [changedHostByHost] tells.
func differencesIn(hosts []*cluster.Host, name string) (all []difference) {
	running, onDisk := vote{}, vote{}
	var model cluster.SharedSetting
	written := false
	for _, h := range hosts {
		setting := h.Shared.Setting(name)
		written = written || setting.Written
		if setting.Running+setting.OnDisk != "" {
			model = setting
		}
		if h.Shared.Running && setting.Running != cluster.EarlierFile {
			running.add(setting.Running, h)
		}
		if h.Shared.OnDisk {
			onDisk.add(setting.OnDisk, h)
		}
	}
	// A setting that no host has written is a default, and defaults differ between versions.
	if !written {
		onDisk = nil
	}
	if !written && !oneVersion(hosts) || isRolling(name, running, onDisk) {
		running = nil
	}
	if len(running) < 2 && len(onDisk) < 2 {
		return nil
	}
	common := difference{setting: model, critical: criticalSettings.MatchString(name)}
	if !common.critical {
		common.rolledTo = changedHostByHost(name, running, onDisk)
	}
	// If all hosts have the same value on disk, that is the value that all should run with.
	meant, agreed := onDisk.winner(0)
	agreed = agreed && len(onDisk) == 1
	for _, h := range hosts {
		d := common
		d.host, d.setting = h, h.Shared.Setting(name)
		usual, decided := running.winner(0)
		if agreed {
			usual, decided = meant, true
		}
		if len(running) > 1 && decided && isOdd(running, usual, h) {
			d.live = true
			d.text = describeContrast(model, "runs with", d.setting.Running, usual, cmp.Or(view.HostList(running[usual]), "its peers' files"))
		}
		if usual, decided := onDisk.winner(0); decided && isOdd(onDisk, usual, h) {
			d.onDisk = true
			d.text = cmp.Or(d.text, describeContrast(model, "would start with", d.setting.OnDisk, usual, view.HostList(onDisk[usual])))
		}
		if d.text != "" {
			all = append(all, d)
		}
	}
	if len(all) == 0 {
		all = append(all, asTie(common, running, onDisk))
	}
	return all
}

func isOdd(v vote, usual string, h *cluster.Host) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v)), func(value string) bool { return value != usual && slices.Contains(v[value], h) })
}

func oneVersion(hosts []*cluster.Host) bool {
	return !slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return distributionVersion(h) != distributionVersion(hosts[0]) })
}

// asTie completes a difference for which no majority shows which host is the odd one.
func asTie(d difference, running, onDisk vote) difference {
	d.live, d.onDisk = len(running) > 1, len(onDisk) > 1
	v := onDisk
	if d.live {
		v = running
	}
	var sides []string
	for _, value := range slices.Sorted(maps.Keys(v)) {
		sides = append(sides, fmt.Sprintf("%s on %s", describeValue(d.setting, value, "one value"), view.HostList(v[value])))
	}
	// Digests change from run to run, so the sides are sorted by their text.
	slices.Sort(sides)
	d.text = fmt.Sprintf("no majority agrees on %s, which has %s", d.setting.Name, strings.Join(sides, ", and "))
	return d
}

func describeContrast(model cluster.SharedSetting, verb, own, usual, peers string) string {
	other := "another value"
	if model.File != "" {
		other = "another content"
	}
	if model.Hidden && own != "" && usual != "" && own != cluster.MissingFile {
		return fmt.Sprintf("it %s %s of %s than %s", verb, other, model.Name, peers)
	}
	return fmt.Sprintf("it %s %s for %s, against %s on %s",
		verb, describeValue(model, own, "a value"), model.Name, describeValue(model, usual, "a value"), peers)
}

// describeValue returns a setting's value for a message. For a secret value, of which only a digest is known, it returns hidden.
func describeValue(s cluster.SharedSetting, value, hidden string) string {
	switch {
	case value == "":
		return "none"
	case s.Hidden && value != cluster.MissingFile:
		return hidden
	}
	return fmt.Sprintf("%.200s", value)
}

// ChangesMadeLive is the Note function of every rule that restarts a controller.
// It lists the edits on disk that the restart would put into effect.
func ChangesMadeLive(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	var changes []string
	for _, setting := range h.Shared.Settings {
		switch {
		case !setting.Pending || slices.Contains(step.Files, setting.File):
		case setting.File != "" && setting.Running != "" && setting.OnDisk != "" && setting.OnDisk != cluster.MissingFile:
			changes = append(changes, fmt.Sprintf("%s has a new content in %s", setting.Name, setting.File))
		default:
			before := describeValue(setting, setting.Running, "a value")
			after := describeValue(setting, setting.OnDisk, cmp.Or(setting.File, "a new value"))
			changes = append(changes, fmt.Sprintf("%s goes from %s to %s", setting.Name, before, after))
		}
	}
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf("On %s, the start makes these changes on disk live: %s.", view.NameOf(h), strings.Join(changes, "; "))
}
