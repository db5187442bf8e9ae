package k0s

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	gatesFlag  = regexp.MustCompile(`--feature-gates(?:=|\s|\\x20)["']?([\w=,]+(?:(?:\s|\\x20)+\w[\w=,]*)*)`)
	gateInList = regexp.MustCompile(`(?:\\x20)*(\w+) *= *(\w+)`)
)

// featureGates gathers the gates of all of Kubernetes' components, since all know the same ones. The words are k0s's command line.
func featureGates(words []string, onDisk config) (gates []string) {
	spec := onDisk.Spec
	_, flags, _ := strings.Cut(strings.Join(words, " "), "--kubelet-extra-args")
	var lists []string
	for _, program := range []programArgs{spec.API.programArgs, spec.ControllerManager, spec.Scheduler, spec.Network.Proxy} {
		lists = append(lists, program.ExtraArgs["feature-gates"])
		flags += " " + strings.Join(program.RawArgs, " ")
	}
	for _, flag := range gatesFlag.FindAllStringSubmatch(flags, -1) {
		lists = append(lists, flag[1])
	}
	for _, gate := range spec.FeatureGates {
		lists = append(lists, gate.Name+"="+strconv.FormatBool(gate.Enabled))
	}
	for _, profile := range spec.Profiles {
		for name, on := range profile.Values.FeatureGates {
			lists = append(lists, name+"="+strconv.FormatBool(on))
		}
	}
	for _, gate := range gateInList.FindAllStringSubmatch(strings.Join(lists, ","), -1) {
		if on, err := strconv.ParseBool(gate[2]); err == nil {
			gates = append(gates, gate[1]+"="+strconv.FormatBool(on))
		}
	}
	slices.Sort(gates)
	return slices.Compact(gates)
}
