package hostops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"muster/cluster"
)

// k0sStatus and k0sConfig are the allow-list. The originals hold join tokens
// and passwords, and are never kept or logged.
type k0sStatus struct {
	Version       string    `json:"Version"`
	Workloads     bool      `json:"Workloads"`
	Args          []string  `json:"Args"`
	ClusterConfig k0sConfig `json:"ClusterConfig"`
}

type k0sConfig struct {
	Spec struct {
		API struct {
			Address  string `json:"address" yaml:"address"`
			External string `json:"externalAddress" yaml:"externalAddress"`
			JoinPort int    `json:"k0sApiPort" yaml:"k0sApiPort"`
		} `json:"api" yaml:"api"`
		Storage struct {
			Type string `json:"type" yaml:"type"`
			Etcd struct {
				PeerAddress string `json:"peerAddress" yaml:"peerAddress"`
				External    struct {
					Endpoints []string `json:"endpoints" yaml:"endpoints"`
				} `json:"externalCluster" yaml:"externalCluster"`
				ExtraArgs struct {
					Name string `json:"name" yaml:"name"`
				} `json:"extraArgs" yaml:"extraArgs"`
				RawArgs []string `json:"rawArgs" yaml:"rawArgs"`
			} `json:"etcd" yaml:"etcd"`
		} `json:"storage" yaml:"storage"`
		Network struct {
			Balancing struct {
				Keepalived struct {
					Instances []struct {
						VirtualIPs []string `json:"virtualIPs" yaml:"virtualIPs"`
					} `json:"vrrpInstances" yaml:"vrrpInstances"`
				} `json:"keepalived" yaml:"keepalived"`
			} `json:"controlPlaneLoadBalancing" yaml:"controlPlaneLoadBalancing"`
		} `json:"network" yaml:"network"`
	} `json:"spec" yaml:"spec"`
}

var (
	hostnameOverride = regexp.MustCompile(`--hostname-override[= ]["']?([\w.-]+)`)
	nameFlag         = regexp.MustCompile(`(?:^| )--name[= ](\S+)`)
)

// readK0s fills in a host from the probe's answers. A host with no service,
// no data and no running k0s is left as having no distribution.
func readK0s(h *cluster.Host, found answers) {
	h.Service, h.Addresses = readService(found), readAddresses(found)
	h.K0s = cluster.Controller{Binary: found.line("k0s", 0), DataDir: found.line("k0s", 1), DiskVersion: found.line("disk-version", 0)}
	readEtcd(&h.Etcd, found)

	// What cannot be read of either leaves its fields empty, which is "unknown".
	var status k0sStatus
	var onDisk k0sConfig
	if out, ok := found.output("k0s-status"); ok {
		_ = json.Unmarshal(out, &status)
	}
	if out, ok := found.output("config"); ok {
		_ = yaml.Unmarshal(out, &onDisk)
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
	k.Workloads, k.Storage = status.Workloads, inUse.storage(found.has("single"))
	k.ConfiguredPeerAddress = printable(onDisk.Spec.Storage.Etcd.PeerAddress)
	k.MemberName, k.FloatingAddresses = printable(cmp.Or(onDisk.memberName(), inUse.memberName())), inUse.floating()
	if m := hostnameOverride.FindStringSubmatch(strings.Join(status.Args, " ")); m != nil {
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

func (c k0sConfig) storage(single bool) cluster.Storage {
	switch s := c.Spec.Storage; {
	case s.Type == "kine" || s.Type == "" && single:
		return cluster.Kine
	case len(s.Etcd.External.Endpoints) > 0:
		return cluster.ExternalEtcd
	}
	return cluster.ManagedEtcd
}

func (c k0sConfig) joinURL() string {
	api := c.Spec.API
	address := cmp.Or(api.External, api.Address)
	if _, _, err := net.SplitHostPort(address); err == nil {
		return "https://" + address
	} else if address == "" {
		return ""
	}
	return "https://" + net.JoinHostPort(address, strconv.Itoa(cmp.Or(api.JoinPort, 9443)))
}

func (c k0sConfig) memberName() string {
	if m := nameFlag.FindStringSubmatch(strings.Join(c.Spec.Storage.Etcd.RawArgs, " ")); m != nil {
		return m[1]
	}
	return c.Spec.Storage.Etcd.ExtraArgs.Name
}

func (c k0sConfig) floating() []string {
	var addresses []string
	for _, instance := range c.Spec.Network.Balancing.Keepalived.Instances {
		for _, cidr := range instance.VirtualIPs {
			address, _, _ := strings.Cut(cidr, "/")
			addresses = append(addresses, printable(address))
		}
	}
	return addresses
}

func readService(found answers) cluster.Service {
	init := cluster.InitSystem(found.line("service", 0))
	if init != cluster.Systemd && init != cluster.OpenRC {
		return cluster.Service{}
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
