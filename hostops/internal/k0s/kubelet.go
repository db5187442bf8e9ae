package k0s

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"muster/cluster"
	"muster/hostops/internal/script"
)

type workerProfile struct {
	Name   string `yaml:"name"`
	Values struct {
		FailCgroupV1 *bool `yaml:"failCgroupV1"`
	} `yaml:"values"`
}

// readKubelet reads what kubelet.sh found. The words are k0s's command line.
func readKubelet(found script.Answers, words []string, onDisk config) cluster.Kubelet {
	k := cluster.Kubelet{SkipsPreflight: switchedOn(words, "--ignore-pre-flight-checks")}
	k.Cgroups, _ = strconv.Atoi(found.Fact("cgroups"))
	inUse := cmp.Or(flagValue(words, "--profile"), "default")
	k.AllowsCgroupV1 = slices.ContainsFunc(onDisk.Spec.Profiles, func(p workerProfile) bool {
		return p.Name == inUse && p.Values.FailCgroupV1 != nil && !*p.Values.FailCgroupV1
	})
	for n := 1; found.Has(fmt.Sprint("drop-in-", n)); n++ {
		if fault := faultOfDropIn(found[fmt.Sprint("drop-in-", n)]); fault != "" {
			k.OldDropIns = append(k.OldDropIns, found.Fact(fmt.Sprint("drop-in-name-", n))+" "+fault)
		}
	}
	return k
}

// faultOfDropIn quotes nothing from the file, which may hold a registry's password.
func faultOfDropIn(file script.Answer) string {
	var dropIn struct {
		Version *int `toml:"version"`
		Plugins struct {
			CRI *struct{} `toml:"io.containerd.grpc.v1.cri"`
		} `toml:"plugins"`
	}
	switch {
	case file.Exit != 0:
		return "cannot be read"
	case toml.Unmarshal(file.Stdout, &dropIn) != nil:
		return "is not valid"
	case dropIn.Version != nil && *dropIn.Version != 3:
		return fmt.Sprint("has version = ", *dropIn.Version)
	case dropIn.Plugins.CRI != nil:
		return "configures io.containerd.grpc.v1.cri"
	}
	return ""
}
