package upgrade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// What muster knows of k0s's releases. Update all three together with [Requirements] and [rejectedGates].
var (
	newestPatches = map[uint64]uint64{30: 14, 31: 14, 32: 13, 33: 13, 34: 10, 35: 7, 36: 3}
	newestRelease = controller.Release(36, 3)
)

// The rules for this line are taken from its first alpha.
const newestLineWithRules = 37

// containerd2 is the first release that ships it.
var containerd2 = controller.Release(36, 0)

// A Requirement is one thing that a release demands of the clusters that are upgraded to it.
type Requirement struct {
	// From is the first release that demands it.
	From controller.Version
	// Reason names what is wrong with a cluster that fails the rule.
	Reason string
	Demand string
	// Source says where upstream has it.
	Source string

	// fault says how the cluster fails the rule on that hop, or is empty.
	fault func(*engine.State, hop) string
	// cure is empty if the cure is to upgrade by way of other versions.
	cure string
	// unseen says what is not known of a host, if the rule needs it.
	unseen func(*cluster.Host) string
}

// An etcdNeed is the oldest etcd from which the next minor version of etcd can take over.
type etcdNeed struct {
	from  controller.Version
	least string
	// shippedFrom is the k0s from which every build has it. Only the second build of v1.33.8 has 3.5.27.
	shippedFrom controller.Version
}

var etcdNeeds = []etcdNeed{
	{from: controller.Release(34, 0), least: "3.5.26", shippedFrom: controller.Release(33, 9)},
	{from: controller.Release(37, 0), least: "3.6.11", shippedFrom: controller.Release(35, 4)},
}

const (
	reasonOldEtcd   = "etcd is too old for its next minor version"
	reasonEtcdFlags = "etcd has flags that the target drops"
	reasonCgroups   = "a kubelet would meet cgroup v1"
	cureEtcdFlags   = "Take them out of spec.storage.etcd in k0s.yaml, or give them their new names. " +
		"etcd exits on a flag that it does not know."
	cureCgroups = "Boot these hosts with cgroup v2. Until Kubernetes drops v1, failCgroupV1: false in the worker profile also does, " +
		"with --ignore-pre-flight-checks from v1.35.4 on. An older `k0s install` does not take that flag, so add it to the unit."
)

// Requirements lists every requirement, in the order of the releases.
var Requirements = []Requirement{droppedByKubernetes(31, map[cluster.Component][]string{
	cluster.ControllerManager: {
		"horizontal-pod-autoscaler-downscale-delay", "horizontal-pod-autoscaler-upscale-delay",
		"volume-host-allow-local-loopback", "volume-host-cidr-denylist",
	},
	cluster.KubeletComponent: {"iptables-drop-bit", "iptables-masquerade-bit", "keep-terminated-pod-volumes"},
}), droppedByKubernetes(33, map[cluster.Component][]string{
	cluster.APIServer: {"cloud-config", "cloud-provider"},
}), droppedByKubernetes(34, map[cluster.Component][]string{
	cluster.KubeletComponent: {"cloud-config", "register-schedulable"},
}), {
	From:   etcdNeeds[0].from,
	Reason: reasonOldEtcd,
	Demand: "etcd 3.5.26 or later before 3.6, or removed members may come back. k0s has it from v1.33.9 on",
	Source: "etcd's guide to upgrading from 3.5 to 3.6, and its pull request 20995; k0s's `embedded-bins/Makefile.variables`",
	fault:  etcdNeeds[0].unmet,
}, {
	From:   controller.Release(34, 0),
	Reason: reasonEtcdFlags,
	Demand: "No `enable-v2`, `experimental-enable-v2v3`, `proxy` or `proxy-*` for etcd 3.6",
	Source: "etcd's guide to upgrading from 3.5 to 3.6",
	fault:  droppedFlags(`^(enable-v2|experimental-enable-v2v3|proxy|proxy-.*)$`),
	cure:   cureEtcdFlags,
	unseen: flagsUnseen,
}, droppedByKubernetes(35, map[cluster.Component][]string{
	cluster.KubeletComponent: {"pod-infra-container-image"},
}), {
	From:   controller.Release(35, 0),
	Reason: reasonCgroups,
	Demand: "cgroup v2 under a kubelet, unless its profile has `failCgroupV1: false`",
	Source: "k0s's `docs/external-runtime-deps.md`",
	fault:  cgroupV1("the kubelet", allowsCgroupV1),
	cure:   cureCgroups,
	unseen: cgroupsUnseen,
}, {
	From:   controller.Release(35, 4),
	Reason: reasonCgroups,
	Demand: "cgroup v2 under a kubelet, unless k0s has `--ignore-pre-flight-checks`",
	Source: "k0s's `internal/pkg/sysinfo/probes/linux/cgroups.go`",
	fault:  cgroupV1("the pre-flight check", func(_ *engine.State, h *cluster.Host) bool { return h.K0s.Kubelet.SkipsPreflight }),
	cure:   cureCgroups,
	unseen: cgroupsUnseen,
}, {
	From:   containerd2,
	Reason: "a containerd drop-in has the old format",
	Demand: "On a worker, no `/etc/k0s/containerd.d/*.toml` with a `version` other than 3, or with `io.containerd.grpc.v1.cri`",
	Source: "k0s's `internal/pkg/sysinfo/probes/containerd.go`",
	fault:  oldDropIns,
	cure: "Write each NAME.toml in containerd's version 3 format, and put that beside it as NAME.toml.v3. " +
		"The play upgrade exchanges them while k0s is stopped; with another tool, that is up to you.",
	unseen: kubeletUnseen,
}, {
	From:   etcdNeeds[1].from,
	Reason: reasonOldEtcd,
	Demand: "etcd 3.6.11 or later before 3.7",
	Source: "etcd's guide to upgrading from 3.6 to 3.7; `embedded-bins/Makefile.variables` of k0s v1.37.0-alpha.1",
	fault:  etcdNeeds[1].unmet,
}, {
	From:   controller.Release(37, 0),
	Reason: reasonEtcdFlags,
	Demand: "No `experimental-*`, `discovery` or `discovery-proxy` for etcd 3.7",
	Source: "etcd's guide to upgrading from 3.6 to 3.7",
	fault:  droppedFlags(`^(experimental-.*|discovery|discovery-proxy)$`),
	cure:   cureEtcdFlags,
	unseen: flagsUnseen,
}}

func etcdHosts(s *engine.State) []*cluster.Host {
	return slices.DeleteFunc(upgradedHosts(s), func(h *cluster.Host) bool { return h.K0s.KeepsNoMember() })
}

// unmet says why the cluster's etcd is too old for the hop, or is empty.
// For a host that is at the start of the hop, it goes by the etcd that runs. Otherwise it goes by the etcd that k0s ships there.
func (n etcdNeed) unmet(s *engine.State, h hop) string {
	for _, host := range etcdHosts(s) {
		running, err := semver.NewVersion(host.Etcd.Status.Version)
		switch {
		case h.from.Before(controller.ReleaseOn(host)):
		case err == nil && controller.ReleaseOn(host) == h.from:
			if running.LessThan(semver.MustParse(n.least)) {
				return fmt.Sprintf("%s runs etcd %s, and %s needs %s or later first",
					view.NameOf(host), running, controller.FormatVersion(h.to), n.least)
			}
		case h.from.Before(n.shippedFrom):
			return fmt.Sprintf("%s needs etcd %s or later first, and k0s %s ships an older one",
				controller.FormatVersion(h.to), n.least, controller.FormatVersion(h.from))
		}
	}
	return ""
}

// faultsOf joins what is wrong with each of the hosts. Hosts with the same fault share a clause, since there may be hundreds.
func faultsOf(hosts []*cluster.Host, fault func(*cluster.Host) string) string {
	var faults []string
	names := map[string][]string{}
	for _, h := range hosts {
		if text := fault(h); text != "" {
			if names[text] == nil {
				faults = append(faults, text)
			}
			names[text] = append(names[text], view.NameOf(h))
		}
	}
	for i, text := range faults {
		faults[i] = "on " + strings.Join(names[text], ", ") + ", " + text
	}
	return strings.Join(faults, "; ")
}

func droppedFlags(pattern string) func(*engine.State, hop) string {
	dropped := regexp.MustCompile(pattern)
	return func(s *engine.State, h hop) string {
		return faultsOf(etcdHosts(s), func(host *cluster.Host) string {
			flags := slices.DeleteFunc(slices.Clone(host.K0s.EtcdFlags), func(name string) bool { return !dropped.MatchString(name) })
			if len(flags) == 0 {
				return ""
			}
			return fmt.Sprintf("the etcd of %s would not know --%s", controller.FormatVersion(h.to), strings.Join(flags, " and --"))
		})
	}
}

func cgroupV1(component string, excused func(*engine.State, *cluster.Host) bool) func(*engine.State, hop) string {
	return func(s *engine.State, h hop) string {
		return faultsOf(hostsDueFor(s, h), func(host *cluster.Host) string {
			if host.K0s.Kubelet.Cgroups != 1 || excused(s, host) {
				return ""
			}
			return fmt.Sprintf("%s of %s would reject cgroup v1", component, controller.FormatVersion(h.to))
		})
	}
}

func oldDropIns(s *engine.State, h hop) string {
	return faultsOf(hostsDueFor(s, h), func(host *cluster.Host) string {
		if len(host.K0s.Kubelet.OldDropIns) == 0 {
			return ""
		}
		return fmt.Sprintf("%s would not start, since %s", controller.FormatVersion(h.to),
			strings.Join(host.K0s.Kubelet.OldDropIns, " and "))
	})
}

// notInObservation is the note for a fact that a saved observation without vitals lacks.
const notInObservation = "the muster that saved this observation did not read %s; audit again"

func flagsUnseen(h *cluster.Host) string {
	if !h.K0s.KeepsNoMember() && h.Vitals.Time.IsZero() {
		return fmt.Sprintf(notInObservation, "etcd's flags")
	}
	return ""
}

func kubeletUnseen(h *cluster.Host) string {
	if h.K0s.Workloads && h.Vitals.Time.IsZero() {
		return fmt.Sprintf(notInObservation, "cgroups and containerd's drop-ins")
	}
	return ""
}

func cgroupsUnseen(h *cluster.Host) string {
	if h.K0s.Workloads && !h.Vitals.Time.IsZero() && h.K0s.Kubelet.Cgroups == 0 {
		return "a host with a kubelet shows no cgroup file system"
	}
	return kubeletUnseen(h)
}
