package k0s

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

// status is an allow-list for `k0s status`. The original holds join tokens and
// passwords, and is never kept or logged.
type status struct {
	Version       string   `json:"Version"`
	Workloads     bool     `json:"Workloads"`
	Args          []string `json:"Args"`
	ClusterConfig config   `json:"ClusterConfig"`
}

// readHost leaves a host with no service, no data and no running k0s as having no distribution.
func readHost(h *cluster.Host, found script.Answers) {
	h.Service = readService(found)
	h.Etcd = etcd.Read(found)
	// A status that cannot be read leaves its fields empty, which means unknown.
	var running status
	if out, ok := found.Output("k0s-status"); ok {
		_ = json.Unmarshal(out, &running)
	}
	hasData := h.Etcd.HasData || len(usualDatabases(found)) > 0 && !h.Worker
	if h.Service.Init == "" && h.Etcd.CA == "" && !hasData && running.Version == "" {
		return
	}
	h.Distribution = cluster.K0s
	h.Worker = false
	h.CloudInit = found.Has("cloud-init")
	onDisk := configOnDisk(found)
	h.K0s = readController(found, running, onDisk)
	h.K0s.NextDataDir = nextDataDir(h, found)
	readStorage(h, found, onDisk)
	if h.K0s.Storage == cluster.ExternalEtcd {
		h.External = cmp.Or(running.ClusterConfig.externalEtcd(), onDisk.externalEtcd())
	}
	h.Vitals.Serving.AgeSeconds = h.Service.AgeSeconds
	h.Vitals.Exit = readExit(h, found)
	readStopped(h, found)
	h.K0s.Join = readJoin(h, found)
	h.Vitals.DefragService = found.Fact("defrag-service")
	if onDisk.forcesNewCluster() {
		h.Vitals.ForcedBy = found.Fact("config-file")
	}
	h.Etcd.Remains = found.Has("etcd-remains")
	if h.K0s.KeepsNoMember() && !h.Etcd.Running {
		h.Etcd = cluster.Etcd{}
		readWithoutMember(h, found)
	}
}

// nextDataDir holds the service against the process, which was started before that was edited. It is empty if they agree.
func nextDataDir(h *cluster.Host, found script.Answers) string {
	words := strings.Fields(string(found["service-command"].Stdout))
	if dir := path.Clean(cmp.Or(flagValue(words, "--data-dir"), defaultDataDir)); len(words) > 0 && dir != path.Clean(h.K0s.DataDir) {
		return script.Printable(dir)
	}
	return ""
}

var hostnameOverride = regexp.MustCompile(`--hostname-override[= ]["']?([\w.-]+)`)

// nodeNameIn is empty unless the command line gives the kubelet a name.
func nodeNameIn(words []string) string {
	if match := hostnameOverride.FindStringSubmatch(strings.Join(words, " ")); match != nil {
		return script.Printable(match[1])
	}
	return ""
}

var kubernetesVersion = regexp.MustCompile(`\bv1\.\d+\.\d+`)

func readController(found script.Answers, running status, onDisk config) cluster.Controller {
	inUse := onDisk
	if running.Version != "" {
		inUse = running.ClusterConfig
	}
	// The command line counts too. With a worker role, the status waits for the
	// Kubernetes API, and so may never come.
	words := slices.Concat(strings.Split(string(found["command-line"].Stdout), "\n"), running.Args)
	single := switchedOn(words, "--single")
	k := cluster.Controller{
		Binary:                found.Fact("k0s-binary"),
		DataDir:               found.Fact("k0s-data-dir"),
		Version:               script.Printable(running.Version),
		DiskVersion:           found.Fact("disk-version"),
		LastVersion:           kubernetesVersion.FindString(found.Fact("last-version")),
		Storage:               inUse.storage(single),
		Workloads:             running.Workloads || single || switchedOn(words, "--enable-worker"),
		KubeletDir:            script.Printable(flagValue(words, "--kubelet-root-dir")),
		MemberName:            script.Printable(cmp.Or(onDisk.memberName(), inUse.memberName())),
		ConfiguredPeerAddress: script.Printable(onDisk.Spec.Storage.Etcd.PeerAddress),
		FloatingAddresses:     inUse.floating(),
		JoinURL:               script.Printable(inUse.joinURL()),
		ExternalPort:          inUse.externalPort(),
		HasCA:                 found.Has("has-ca"),
		StagedBinary:          found.Fact("staged-binary"),
		Untouched:             found.Has("untouched"),
		AsRestored:            found.Has("as-restored"),
		NodeName:              nodeNameIn(words),
		EtcdFlags:             onDisk.Spec.Storage.Etcd.names(),
		Flags:                 flagNames(strings.Fields(string(found["service-command"].Stdout)), onDisk),
		FeatureGates:          featureGates(strings.Fields(string(found["service-command"].Stdout)), onDisk),
		CgroupV1Profiles:      onDisk.cgroupV1Profiles(),
		Config:                readValidation(found),
		TokenFile:             found.Fact("token-file"),
		InlineToken:           found.Has("inline-token"),
		MemberList:            readMemberList(found),
	}
	if k.Version != "" && !k.KeepsNoMember() {
		k.PeerAddress = script.Printable(inUse.Spec.Storage.Etcd.PeerAddress)
	}
	if k.Workloads {
		k.Kubelet = readKubelet(found, words, onDisk)
	}
	if k.DiskVersion == "running" {
		k.DiskVersion = k.Version
	}
	if problem := onDisk.missedByValidation(k.DiskVersion); problem != "" && !k.Config.Invalid {
		k.Config = cluster.ConfigCheck{File: found.Fact("config-file"), Problem: problem, Invalid: true}
	}
	for name := range strings.FieldsSeq(string(found["tokens"].Stdout)) {
		k.Tokens = append(k.Tokens, script.Printable(name))
	}
	return k
}

func switchedOn(words []string, name string) bool {
	return slices.Contains(words, name) || slices.Contains(words, name+"=true")
}

func readService(found script.Answers) cluster.Service {
	system := cluster.InitSystem(found.Fact("service-init"))
	if system != cluster.Systemd && system != cluster.OpenRC {
		return cluster.Service{Unread: found.Has("service-unread")}
	}
	state := found.Fact("service-state")
	service := cluster.Service{
		Init:        system,
		Enabled:     found.Fact("service-enabled") == "enabled",
		Active:      state != "inactive" && state != "failed",
		Stopping:    state == "deactivating",
		NeedsReload: found.Has("needs-reload"),
	}
	start, age := probe.ReadProcess(found, "process-stat")
	service.Start = start
	service.AgeSeconds = int(age.Seconds())
	return service
}

func readMemberList(found script.Answers) map[string]string {
	var list struct {
		Members map[string]string `json:"members"`
	}
	out, ok := found.Output("member-list")
	if !ok || json.Unmarshal(out, &list) != nil {
		return nil
	}
	members := make(map[string]string, len(list.Members))
	for name, peerURL := range list.Members {
		members[script.Printable(name)] = script.Printable(peerURL)
	}
	return members
}
