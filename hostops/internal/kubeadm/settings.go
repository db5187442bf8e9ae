package kubeadm

import (
	"context"
	"maps"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

// readSettings holds the flags of the three Kubernetes pods against their manifests.
// A pod that does not run counts with the flags of its manifest, which the kubelet is about to start.
func readSettings(ctx context.Context, session *script.Session, h *cluster.Host, found script.Answers) {
	if !found.Has("running-kube-apiserver") {
		return
	}
	running, written := probe.Values{}, probe.Values{}
	pods := map[string]staticPod{}
	manifests := reportedManifests(found)
	for _, program := range kubernetesPrograms {
		pod, isValid := parsePod(manifests.Data(manifestOf(program)))
		if !isValid {
			break
		}
		pods[program] = pod
		words := pod.words()
		written.AddFlags(program, words)
		// The kubelet fills variables in, and the manifest shows only their names.
		if line, runs := found.Output("running-" + program); runs && !strings.Contains(strings.Join(words, " "), "$(") {
			words = strings.Split(string(line), "\x00")
		}
		running.AddFlags(program, words)
	}
	if len(pods) < 3 {
		h.Vitals.NotChecked = append(h.Vitals.NotChecked,
			"its settings, since a manifest of the control plane is not valid or not under its usual name")
		return
	}
	_, age := probe.ReadProcess(found, "api-stat")
	h.Shared.Running, h.Shared.OnDisk = true, true
	h.Shared.Source = manifestsDir
	h.Shared.AgeSeconds = int(age.Seconds())
	h.Shared.ProgramAgeSeconds = map[string]int{}
	for program := range pods {
		if start, age := probe.ReadProcess(found, "stat-"+program); start != "" {
			h.Shared.ProgramAgeSeconds[program] = int(age.Seconds())
		}
	}
	settings := probe.Settings{OnHost: func(setting, file string) string {
		program, _, _ := strings.Cut(setting, " ")
		return pods[program].mounted(pods[program].Spec.Containers[0], file)
	}}
	names := slices.Concat(slices.Collect(maps.Keys(running)), slices.Collect(maps.Keys(written)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		settings.All = append(settings.All, cluster.SharedSetting{
			Name: name, Running: running[name], OnDisk: written[name], Written: written[name] != "",
			Pending: running[name] != written[name], Own: !probe.IsClusterWide(name),
		})
	}
	settings.Finish(ctx, session, h)
}
