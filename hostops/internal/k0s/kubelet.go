package k0s

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

type workerProfile struct {
	Name   string `yaml:"name"`
	Values struct {
		FailCgroupV1 *bool           `yaml:"failCgroupV1"`
		FeatureGates map[string]bool `yaml:"featureGates"`
	} `yaml:"values"`
}

func (c config) cgroupV1Profiles() (names []string) {
	for _, p := range c.Spec.Profiles {
		if fails := p.Values.FailCgroupV1; fails != nil && !*fails {
			names = append(names, script.Printable(p.Name))
		}
	}
	return names
}

func profileOf(words []string) string { return cmp.Or(flagValue(words, "--profile"), "default") }

// readKubelet reads what kubelet.sh found. The words are k0s's command line.
func readKubelet(found script.Answers, words []string, onDisk config) cluster.Kubelet {
	k := cluster.Kubelet{SkipsPreflight: switchedOn(words, "--ignore-pre-flight-checks")}
	k.Cgroups, _ = strconv.Atoi(found.Fact("cgroups"))
	k.AllowsCgroupV1 = slices.Contains(onDisk.cgroupV1Profiles(), profileOf(words))
	for n := 1; found.Has(fmt.Sprint("drop-in-", n)); n++ {
		file := found.Fact(fmt.Sprint("drop-in-name-", n))
		if inUse, waits := strings.CutSuffix(file, op.NextDropIn); waits {
			k.NextDropIns = append(k.NextDropIns, inUse)
		}
		if fault := faultOfDropIn(found[fmt.Sprint("drop-in-", n)]); fault != "" {
			k.OldDropIns = append(k.OldDropIns, file+" "+fault)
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
