package plays

import (
	"strings"
	"testing"

	"muster/cluster"
)

// happen applies one event: a verb, what it is about, and values.
func (w *world) happen(t *testing.T, words []string) {
	t.Helper()
	words = append(words, "", "")
	switch verb := words[0]; verb {
	case "api-down":
		w.apiDown = true
	case "disarm":
		w.alarms = nil
	case "no-crd":
		w.noCRD, w.objects = true, nil
	case "logs-read":
		w.logsRead = true
	case "files-read":
		w.logsRead, w.filesRead = true, true
	case "spare":
		w.addSpare()
	case "setups-read":
		w.setupsRead = true
	case "autopilot":
		w.autopilot = words[1]
	case "stray-api":
		// The stray has an API of its own, with objects for its own members only.
		w.strayAPI, w.objects = true, nil
	case "stray":
		n := w.add(w.nodes[0].host.K0s.Version)
		n.member, n.alone, n.strayOf, n.host.Etcd.CA = false, true, number(t, words[1]), "ca2"
	case "plain":
		w.becomePlain()
	case "client":
		n := w.add("")
		n.member, n.stopped, n.host = false, true, controlPlane
	case "endpoints":
		w.endpoints = strings.Split(words[1], ",")
	case "mke3":
		w.mke3 = true
	case "mke4":
		w.mke4 = true
	case "no-objects":
		w.objects = nil
	case "delete":
		w.dropObject(words[1])
	case "object":
		editObject(w.object(words[1]), words[2:])
	case "member-list":
		w.listedBy = map[string]string{words[1]: words[2]}
	case "add":
		n := w.add(w.nodes[0].host.K0s.Version)
		if n.Learner = words[1] == "learner"; words[2] != "started" {
			n.Name, n.unlisted = "", true
		}
	case "each":
		for _, n := range w.nodes {
			w.happen(t, append([]string{words[1], string(n.host.ID)}, words[2:]...))
		}
	case "settle":
		w.earlier, w.settled = Unsettled(w.observe()), number(t, words[1])
	default:
		if !w.happenBeforeUpgrade(t, words) && !w.happenToVitals(t, words) && !w.happenOnPlatform(verb, words[1], words[2]) &&
			!w.happenToSettings(t, words) &&
			!w.happenTo(t, w.nodes[number(t, strings.TrimPrefix(words[1], "h"))-1], verb, words[2]) {
			t.Fatalf("unknown event %q", verb)
		}
	}
}

func editObject(o *cluster.Object, settings []string) {
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "no-status":
			*o = cluster.Object{Name: o.Name}
		case "leave", "stay":
			o.Leave = key == "leave"
		case "joined":
			o.Joined = cluster.Condition(value)
		case "id":
			o.MemberID, _ = cluster.ParseMemberID(value)
		case "address":
			o.PeerAddress = value
		case "lease":
			o.Lease = value
		}
	}
}

func (w *world) happenTo(t *testing.T, n *node, verb, value string) bool {
	t.Helper()
	h := &n.host
	event, ok := map[string]func(){
		"stop": func() { n.stopped = true }, "cut": func() { n.cut = true }, "restart": func() { w.restart(n) },
		"reset": n.reset, "unlist": func() { n.unlisted = true }, "expel": func() { n.member = false },
		"lead": func() { w.leader = n.ID }, "promote": func() { n.Learner = false }, "begin": func() { n.Name = h.Hostname },
		"bare":          func() { n.reset(); n.member = false },
		"traces":        func() { h.Traces = cluster.K0s },
		"blink":         func() { n.crashing, n.blinks = true, true },
		"linger":        func() { n.lingers = true },
		"worker":        func() { h.Worker = true },
		"unreachable":   func() { h.Failure = &cluster.Failure{Cause: cluster.Cause(value), Message: "no luck"} },
		"refound":       func() { n.alone, h.Etcd.CA = true, cluster.Fingerprint(value) },
		"applied":       func() { n.applied = uint64(number(t, value)) },
		"hostname":      func() { h.Hostname = value },
		"born":          func() { w.dropObject(n.Name); h.Hostname = value; w.restart(n) },
		"starting":      func() { h.Service.Start, h.Service.AgeSeconds, h.K0s.Version = "second", 2, "" },
		"member-name":   func() { h.K0s.MemberName = value },
		"node-name":     func() { h.K0s.NodeName = value },
		"on-disk":       func() { h.K0s.DiskVersion = value },
		"last-ran":      func() { h.K0s.LastVersion = value },
		"version":       func() { h.K0s.Version, h.K0s.DiskVersion = value, value },
		"configure":     func() { h.K0s.ConfiguredPeerAddress = value },
		"float":         func() { h.K0s.FloatingAddresses = []string{n.PeerAddress()} },
		"move":          func() { h.Address, h.Addresses, h.K0s.PeerAddress = value, []string{value}, value },
		"peer-url":      func() { n.PeerURLs = []string{value}; h.Addresses, h.K0s.PeerAddress = nil, "" },
		"init":          func() { h.Service.Init = cluster.InitSystem(value) },
		"access":        func() { h.Etcd.Access, h.Etcd.Problem = cluster.Access(value), "forwarding is off" },
		"workloads":     func() { h.K0s.Workloads = true },
		"next-etcd-dir": func() { h.Etcd.Settings.NextDataDir = value },
		"next-address":  func() { h.Etcd.Settings.PeerAddress = value },
		"cloud-init":    func() { h.CloudInit = true },
		"token-file":    func() { h.K0s.TokenFile = "/token" },
		"inline-token":  func() { h.K0s.InlineToken = true },
		"token-for":     func() { h.K0s.Tokens = strings.Fields(value) },
		"alias":         func() { n.aliases, h.Instance = append(n.aliases, cluster.HostID(value)), cluster.Instance(h.ID) },
		"origin":        func() { h.Etcd.Origin = cluster.UID(value) },
		"ciphertext":    func() { h.Etcd.OriginHash = cluster.Digest(value) },
		"founded":       func() { h.Etcd.Founded = backupTime.Add(-span(t, value)) },
		"instance":      func() { h.Instance = cluster.Instance(value) },
		"same-id-as":    func() { n.ID, n.member, n.stopped = w.nodes[number(t, value[1:])-1].ID, false, true },
		"bundle":        func() { h.Etcd.CA, h.Etcd.OtherCAs = cluster.Fingerprint(value), []cluster.Fingerprint{"ca1"} },
		"bad-config":    func() { h.K0s.Config = cluster.ConfigCheck{File: "k0s.yaml", Invalid: value == "", Problem: "no luck"} },
		"good-config":   func() { h.K0s.Config = cluster.ConfigCheck{} },
		"staged":        func() { h.K0s.StagedBinary = value },
		"api-port":      func() { h.K0s.ExternalPort = true },
		"join-url":      func() { h.K0s.JoinURL = value },
		"data-dir":      func() { h.Etcd.DataDir = value },
		"wal-dir":       func() { h.Etcd.WALDir = value },
		"kubelet-dir":   func() { h.K0s.KubeletDir = value },
		"unaudited":     func() { n.reset(); n.member, n.host.Unaudited = false, cluster.Distribution(value) },
		"disable":       func() { h.Service.Enabled = false },
		"unit-unread":   func() { h.Service = cluster.Service{Unread: true} },
		"api":           func() { h.Vitals.API = cluster.Readiness(value) },
		"boot":          func() { h.Boot.ID = cluster.BootID(value) },
		"boot-name":     func() { h.Boot.Hostname = value },
		"record":        func() { h.Maintenance = []cluster.Maintenance{{Of: value + "/0001-01-01T00:00:00Z/first/first"}} },
		// A plan that was made while the controller was down has no start in its record.
		"record-down":   func() { h.Maintenance = []cluster.Maintenance{{Of: "restart/0001-01-01T00:00:00Z/first/"}} },
		"stopped-with":  func() { h.StoppedVersion = value },
		"next-data-dir": func() { h.K0s.NextDataDir = value },
		"next-storage":  func() { h.K0s.NextStorage = cluster.Storage(value) },
		"edit-unit":     func() { h.Service.NeedsReload = true },
		"kubelet":       func() { h.Pod.Kubelet.Active, h.Pod.Kubelet.Enabled = value != "stopped", value != "disabled" },
		"pod-name":      func() { h.Pod.MemberName = value },
		"heal":          func() { n.cut = false },
		"start-alone":   func() { n.alone = true },
		"reach":         func() { h.Failure = nil },
		"wipe":          func() { h.Etcd.HasData = false },
		"start":         func() { n.stopped = false },
		"enrol":         func() { n.ID, n.Name, n.member = n.ID+0x10, "", true },
		"fill":          func() { h.Etcd.HasData = true; w.restart(n) },
		"alarm":         func() { w.alarms = append(w.alarms, cluster.Alarm{Kind: cluster.AlarmKind(value), Member: n.ID}) },
	}[verb]
	if ok {
		event()
	}
	return ok || n.happenToPlane(t, verb, value) || n.happenToSetup(verb, value) || n.happenToFiles(t, verb, value) ||
		n.happenWithoutMember(t, verb, value)
}
