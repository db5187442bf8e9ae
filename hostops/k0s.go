package hostops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
)

// k0sStatus is an allow-list. The original holds join tokens and passwords, and
// is never kept or logged.
type k0sStatus struct {
	Version       string    `json:"Version"`
	Workloads     bool      `json:"Workloads"`
	Args          []string  `json:"Args"`
	ClusterConfig k0sConfig `json:"ClusterConfig"`
}

var hostnameOverride = regexp.MustCompile(`--hostname-override[= ]["']?([\w.-]+)`)

// readK0s fills in a host from the probe's answers. A host with no service,
// no data and no running k0s is left as having no distribution.
func readK0s(h *cluster.Host, found answers) {
	h.Service, h.Addresses = readService(found), readAddresses(found)
	h.K0s = cluster.Controller{Binary: found.line("k0s", 0), DataDir: found.line("k0s", 1), DiskVersion: found.line("disk-version", 0)}
	readEtcd(&h.Etcd, found)

	// What cannot be read of either leaves its fields empty, which is "unknown".
	var status k0sStatus
	onDisk := configOnDisk(found)
	if out, ok := found.output("k0s-status"); ok {
		_ = json.Unmarshal(out, &status)
	}
	if h.Service.Init == "" && h.Etcd.CA == "" && !h.Etcd.HasData && status.Version == "" {
		h.K0s = cluster.Controller{}
		return
	}
	h.Distribution, h.Worker = cluster.K0s, false
	k, inUse := &h.K0s, onDisk
	if k.Version = printable(status.Version); k.Version != "" {
		inUse, k.PeerAddress = status.ClusterConfig, printable(status.ClusterConfig.Spec.Storage.Etcd.PeerAddress)
	}
	if k.DiskVersion == "running" {
		k.DiskVersion = k.Version
	}
	// With a worker role, the status waits for the Kubernetes API, and so may never come.
	words := slices.Concat(strings.Split(string(found["command-line"].stdout), "\n"), status.Args)
	single := switchedOn(words, "--single")
	k.Workloads = status.Workloads || single || switchedOn(words, "--enable-worker")
	k.Storage = inUse.storage(single)
	k.KubeletDir = printable(flagValue(words, "--kubelet-root-dir"))
	k.ExternalPort = inUse.externalPort()
	k.HasCA = found.has("has-ca")
	k.StagedBinary = found.line("staged-binary", 0)
	k.Config = readValidation(found)
	k.ConfiguredPeerAddress = printable(onDisk.Spec.Storage.Etcd.PeerAddress)
	k.MemberName, k.FloatingAddresses = printable(cmp.Or(onDisk.memberName(), inUse.memberName())), inUse.floating()
	if m := hostnameOverride.FindStringSubmatch(strings.Join(words, " ")); m != nil {
		k.NodeName = printable(m[1])
	}
	h.Etcd.Remains = found.has("etcd-remains")
	k.MemberList, k.JoinURL = readMemberList(found), printable(inUse.joinURL())
	k.TokenFile, k.InlineToken, h.CloudInit = found.line("service", 3), found.has("inline-token"), found.has("cloud-init")
	for name := range strings.FieldsSeq(string(found["tokens"].stdout)) {
		k.Tokens = append(k.Tokens, printable(name))
	}
	if k.Storage != cluster.ManagedEtcd && !h.Etcd.Running {
		h.Etcd = cluster.Etcd{}
	}
}

func switchedOn(words []string, name string) bool {
	return slices.Contains(words, name) || slices.Contains(words, name+"=true")
}

func readService(found answers) cluster.Service {
	init := cluster.InitSystem(found.line("service", 0))
	if init != cluster.Systemd && init != cluster.OpenRC {
		return cluster.Service{Unread: found.has("service-unread")}
	}
	s := cluster.Service{
		Init: init, Enabled: found.line("service", 2) == "enabled",
		Active: !slices.Contains([]string{"inactive", "failed"}, found.line("service", 1)),
	}
	// /proc/PID/stat is "PID (NAME) ..."; the start, in hundredths of a second
	// since boot, is the twentieth field after the name.
	stat := found.line("process", 0)
	pid, _, _ := strings.Cut(stat, " ")
	if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(fields) >= 20 {
		uptime, _, _ := strings.Cut(found.line("process", 1), ".")
		now, _ := strconv.Atoi(uptime)
		started, _ := strconv.Atoi(fields[19])
		s.Start, s.AgeSeconds = cluster.StartID(pid+"@"+fields[19]), max(0, now-started/100)
	}
	return s
}

// readAddresses reads `ip -o addr`, leaving out what cannot be a peer address.
func readAddresses(found answers) []string {
	var addresses []string
	out, _ := found.output("addresses")
	for line := range bytes.Lines(out) {
		fields := strings.Fields(string(line))
		if len(fields) < 4 || fields[1] == "kube-ipvs0" {
			continue
		}
		text, _, _ := strings.Cut(fields[3], "/")
		if ip, err := netip.ParseAddr(text); err == nil && ip.IsGlobalUnicast() {
			addresses = append(addresses, ip.WithZone("").String())
		}
	}
	return addresses
}

func readMemberList(found answers) map[string]string {
	var list struct {
		Members map[string]string `json:"members"`
	}
	if out, ok := found.output("member-list"); !ok || json.Unmarshal(out, &list) != nil {
		return nil
	}
	members := make(map[string]string, len(list.Members))
	for name, peerURL := range list.Members {
		members[printable(name)] = printable(peerURL)
	}
	return members
}
