// Package plain finds and reads an etcd that runs as a service of its host, as Kubespray,
// etcdadm and the packages of Debian and Red Hat install it.
package plain

import (
	"cmp"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

var (
	//go:embed detect.sh
	detectScript string
	//go:embed probe.sh
	probeScript string
)

// Distribution is plain etcd.
var Distribution = probe.Distribution{
	Name:      cluster.PlainEtcd,
	Detection: probe.Detection{Script: detectScript, Installed: "etcd_installed", Traces: "etcd_traces"},
	Script:    probeScript,
	Read:      readHost,
	ReadListing: func(from cluster.HostID, _ script.Answers) cluster.Listing {
		return cluster.Listing{From: from, Unsupported: true}
	},
	Evidence: evidence,
	Recheck: func(*cluster.Host, script.Answers) probe.Recheck {
		return probe.Recheck{Folders: []string{"/etc/systemd/system/etcd.service.d"}}
	},
	NewMemory: func(inventory.Host) probe.Memory { return &memory{inputs: launch{}.inputs()} },
}

// readHost sets no distribution if there is neither an etcd.service nor an etcd process outside a container.
func readHost(h *cluster.Host, found script.Answers) {
	u := readUnit(found)
	if !u.loaded() && !found.Has("etcd-process") {
		return
	}
	h.Distribution = cluster.PlainEtcd
	h.Service = u.service(found)
	h.Etcd = etcd.Read(found)
	now, next := launches(found)
	h.Etcd.Settings = next.settings(u)
	usesOtherData := found.Has("etcd-process") && h.Etcd.Status.MemberID != 0 && !found.Has("data-open")
	if now.dataDir() != next.dataDir() || usesOtherData {
		h.Etcd.Settings.NextDataDir = script.Printable(next.dataDir())
	} else if now.walDir() != next.walDir() || h.Etcd.HasData && !found.Has("has-wal") {
		// Without a WAL, etcd bootstraps a new cluster, even if there is a database.
		h.Etcd.Settings.NextDataDir = script.Printable(cmp.Or(next.walDir(), next.dataDir()+"/member/wal"))
	}
	if u.loaded() && next.forces() {
		h.Vitals.ForcedBy = script.Printable(next.fileWith("force-new-cluster"))
	}
	if !h.Etcd.Running {
		h.Vitals.Exit = u.exit(string(found["log"].Stdout), now.secrets())
	}
	// A unit that has failed keeps its last log, whatever has been corrected since.
	if flag, named := logs.BadFlagIn(h.Vitals.Exit.Line); named && h.Service.Failed && !h.Service.NeedsReload && !flag.IsIn(next.flags) {
		h.Vitals.Exit = cluster.Exit{}
	}
	if found.Has("etcd-events") {
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "the second cluster, etcd-events")
	}
}

// exit finds the line that says why etcd ended.
// etcd 3.4 marks no line as fatal, so after a nonzero exit status the log's last line is the fallback.
func (u unit) exit(log string, secrets []string) cluster.Exit {
	line := logs.LastWords(strings.Split(log, "\n"))
	if line == "" && u["Result"] == "exit-code" {
		// LastLine may cut the line, and a secret with it.
		line = script.LastLine([]byte(redact.Text(log, secrets...)))
	}
	if line == "" && (u["Result"] == "oom-kill" || u["Result"] == "signal" && u["ExecMainStatus"] == "9") {
		line = "signal: killed"
	}
	if strings.TrimSpace(log) == "" || line == "" {
		return cluster.Exit{}
	}
	repeated := u["ActiveState"] == "failed" || u["NRestarts"] != "0"
	return cluster.Exit{Program: "etcd", Line: logs.Quote(line, secrets...), Repeated: repeated}
}

// memory holds the paths and URLs that the last probe has found in the settings.
type memory struct{ inputs script.Inputs }

func (m *memory) Inputs(op.Needs) script.Inputs { return m.inputs }

// Learn remembers the settings that a probe found, and asks for another probe if it ran with different ones.
// The host is marked as failed meanwhile, since the facts could be those of another etcd.
func (m *memory) Learn(h *cluster.Host, found script.Answers) (again bool) {
	now, next := launches(found)
	inputs := now.inputs()
	inputs["plain_config_files"] = strings.Join(slices.Compact([]string{now.configFile, next.configFile}), "\n")
	again = !maps.Equal(inputs, m.inputs)
	m.inputs = inputs
	if again {
		h.Failure = &cluster.Failure{
			Cause: cluster.CauseGarbled, Message: "etcd's settings changed while they were read", Remedy: "Try again.",
		}
	}
	return again
}

// harmlessFlags matches the flags whose values may go into a support bundle.
// Any other value is redacted, since operators keep their own passwords among the ETCD_ variables.
var harmlessFlags = regexp.MustCompile(`^(` +
	`name|initial-cluster(-state)?|force-new-cluster|log-level|metrics` +
	`|(auto|max|quota|enable)-[\w-]+` +
	`|[\w-]+-(dir|urls|file|cert-auth|tls|interval|timeout|count)` +
	`)$`)

// secrets returns the values of the flags that are not known to be harmless. etcd writes them to its log.
func (l launch) secrets() (values []string) {
	for name, value := range l.flags {
		// Redacting a value as short as "1" or "true" would make the log unreadable.
		if !harmlessFlags.MatchString(name) && len(value) > len("false") {
			values = append(values, value)
		}
	}
	return values
}

func evidence(found script.Answers) map[string]string {
	now, _ := launches(found)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(now.flags)) {
		value := redact.Mark
		if harmlessFlags.MatchString(name) {
			value = now.flags[name]
		}
		lines = append(lines, "--"+name+"="+value+"\n")
	}
	return map[string]string{
		"etcd-flags.txt": redact.Text(strings.Join(lines, "")),
		"etcd.log":       redact.Text(string(found["log"].Stdout), now.secrets()...),
	}
}
