package probe

import (
	"path"
	"regexp"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

var forcesNewCluster = regexp.MustCompile(`--force-new-cluster(=(?i:true|t|1))?($|[^=\w-])`)

// ReadStaticPod reads what probe_static_pod found.
func ReadStaticPod(h *cluster.Host, found script.Answers) {
	h.Etcd = etcd.Read(found)
	if forcesNewCluster.Match(found["manifest-forces"].Stdout) {
		h.Vitals.ForcedBy = found.Fact("manifest")
	}
	if line := logs.OfPod(found["log"].Stdout); line != "" && !h.Etcd.Running {
		h.Vitals.Exit = cluster.Exit{Program: "etcd", Line: logs.Quote(line), Repeated: path.Base(found.Fact("log-file")) != "0.log"}
	}
}

// StaticPodEvidence is the [Distribution.Evidence] of those whose kubelet runs etcd.
func StaticPodEvidence(found script.Answers) map[string]string {
	manifest, secrets := redact.YAML(found["manifest-text"].Stdout, "apiVersion", "kind", "metadata",
		"spec.containers.name", "spec.containers.image", "spec.containers.command", "spec.containers.args",
		"spec.containers.env.name", "spec.containers.resources", "spec.containers.volumeMounts", "spec.volumes",
		"spec.containers.livenessProbe", "spec.containers.readinessProbe", "spec.containers.startupProbe")
	return map[string]string{"etcd.yaml": manifest, "etcd.log": redact.Text(string(found["log"].Stdout), secrets...)}
}
