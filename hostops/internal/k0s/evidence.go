package k0s

import (
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

// harmlessConfig leaves out the extensions, whose Helm values may hold anything.
var harmlessConfig = []string{
	"apiVersion", "kind", "metadata.name", "spec.api", "spec.storage.type", "spec.storage.etcd", "spec.network",
	"spec.controllerManager", "spec.scheduler", "spec.konnectivity", "spec.images", "spec.installConfig",
	"spec.featureGates", "spec.telemetry", "spec.extensions.helm.charts.name", "spec.extensions.helm.charts.chartname",
	"spec.extensions.helm.charts.namespace", "spec.extensions.helm.charts.version", "spec.workerProfiles.name",
}

func redactedConfig(found script.Answers) (text string, secrets []string) {
	return redact.YAML(found["config"].Stdout, harmlessConfig...)
}

func readEvidence(found script.Answers) map[string]string {
	config, secrets := redactedConfig(found)
	return map[string]string{
		"k0s.yaml":    config,
		"service.txt": redact.Service(string(found["service"].Stdout), secrets...),
		"k0s.log":     redact.Text(string(found["log"].Stdout), secrets...),
	}
}
