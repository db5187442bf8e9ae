package k0s

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// programArgs are the flags that k0s's configuration gives one program.
type programArgs struct {
	ExtraArgs map[string]string `json:"extraArgs" yaml:"extraArgs"`
	RawArgs   []string          `json:"rawArgs" yaml:"rawArgs"`
}

// names leaves the values out, since one may be a secret.
func (a programArgs) names() (names []string) {
	for name := range a.ExtraArgs {
		names = append(names, script.Printable(strings.TrimLeft(name, "-")))
	}
	for _, word := range a.RawArgs {
		if flag, isFlag := strings.CutPrefix(word, "--"); isFlag {
			name, _, _ := strings.Cut(flag, "=")
			names = append(names, script.Printable(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var flagName = regexp.MustCompile(`--[a-z][a-z0-9-]*`)

// flagNames takes the kubelet's from k0s's command line. systemd shows that without its quotes, so nothing tells where
// --kubelet-extra-args ends, and k0s's own later flags are among them. No rule names one of those.
func flagNames(words []string, onDisk config) map[cluster.Component][]string {
	_, extra, _ := strings.Cut(strings.Join(words, " "), "--kubelet-extra-args")
	names := map[cluster.Component][]string{
		cluster.APIServer:         onDisk.Spec.API.names(),
		cluster.ControllerManager: onDisk.Spec.ControllerManager.names(),
		cluster.Scheduler:         onDisk.Spec.Scheduler.names(),
		cluster.KubeletComponent:  programArgs{RawArgs: flagName.FindAllString(extra, -1)}.names(),
	}
	maps.DeleteFunc(names, func(_ cluster.Component, flags []string) bool { return len(flags) == 0 })
	if len(names) == 0 {
		return nil
	}
	return names
}
