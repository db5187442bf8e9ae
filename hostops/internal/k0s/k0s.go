// Package k0s finds, reads and changes a k0s controller.
package k0s

import (
	"context"
	_ "embed"
	"path"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
)

var (
	//go:embed detect.sh
	detectScript string
	//go:embed paths.sh
	pathsScript string
	//go:embed vitals.sh
	vitalsScript string
	//go:embed kubelet.sh
	kubeletScript string
	//go:embed kine.sh
	kineScript string
	//go:embed ask.sh
	askScript string
	//go:embed probe.sh
	probeScript string
)

// Distribution is k0s, which MKE 4 is built on too.
var Distribution = probe.Distribution{
	Name: cluster.K0s,
	Detection: probe.Detection{
		Script:    detectScript,
		Installed: "k0s_installed",
		Traces:    "k0s_traces",
		Worker:    "k0s_worker",
		Running:   "k0s_running",
	},
	Script: probe.PathScript("k0s_choose_paths", pathRules...) + pathsScript + vitalsScript + kubeletScript +
		kineScript + rebuild.UntouchedScript + askScript + probeScript,
	Read:        readHost,
	FollowUp:    followUp,
	ReadListing: readObjects,
	ListJob:     listJob,
	Evidence:    readEvidence,
	Recheck:     recheck,
	NewMemory:   newMemory,
}

func followUp(ctx context.Context, session *script.Session, h *cluster.Host, found script.Answers) {
	if join := h.K0s.Join; join != nil {
		join.Path = network.TryConnection(ctx, session, join.URL)
	}
	if h.K0s.Binary != "" && (h.Etcd.HasData || h.K0s.Storage != cluster.ManagedEtcd) {
		readSettings(ctx, session, h, found)
	}
}

// recheck names /run/k0s because k0s writes a PID file there whenever it starts one of its programs.
func recheck(h *cluster.Host, found script.Answers) probe.Recheck {
	pki := path.Join(h.K0s.DataDir, "pki")
	r := probe.Recheck{
		Folders: []string{"/etc/k0s", "/run/k0s", "/etc/systemd/system/k0scontroller.service.d", "/etc/init.d", "/etc/runlevels/default"},
		API: probe.APIClient{
			URL: found.Fact("api-server"), CAFile: pki + "/ca.crt", CertFile: pki + "/admin.crt", KeyFile: pki + "/admin.key",
		},
	}
	if !h.K0s.KeepsNoMember() {
		r.Objects = map[string]string{"objects": cluster.KindEtcdMember.Path(""), "autopilot": autopilotPlans}
	}
	return r
}
