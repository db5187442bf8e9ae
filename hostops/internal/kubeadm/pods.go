package kubeadm

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

func runs(found script.Answers, program string) bool { return found.Has("stat-" + program) }

// readStopped reads nothing unless the API server is ready, since the others need it.
func readStopped(h *cluster.Host, found script.Answers, manifests backup.Files) {
	changes, apiServes := found["manifests-changed"]
	for _, program := range controlPlanePrograms {
		if apiServes && !runs(found, program) && manifests[manifestOf(program)] != nil && wouldBeFound(manifests, program) {
			h.Vitals.Stopped = append(h.Vitals.Stopped, cluster.Exit{Program: program})
		}
	}
	if len(h.Vitals.Stopped) == 0 {
		return
	}
	settled := apiAge(h, found)
	if start, age := probe.ReadProcess(found, "kubelet-stat"); start != "" {
		settled = min(settled, age)
	}
	for line := range strings.FieldsSeq(string(changes.Stdout)) {
		seconds, _ := strconv.ParseInt(line, 10, 64)
		settled = min(settled, h.Vitals.Time.Sub(time.Unix(seconds, 0)).Abs())
	}
	h.Vitals.SettledSeconds = int(settled.Seconds())
}

// wouldBeFound is false for a scheduler or a controller manager without the flag that find_pod knows it by.
func wouldBeFound(manifests backup.Files, program string) bool {
	flag := "--kubeconfig=" + kubernetesDir + "/" + strings.TrimPrefix(program, "kube-") + ".conf"
	return program == "etcd" || program == "kube-apiserver" || slices.Contains(containerOf(manifests, program).words(), flag)
}

// readBadManifests allows for a manifest under another name, and for a program that something else keeps running.
// A node without etcd's manifest has a finding on its member.
func readBadManifests(h *cluster.Host, found script.Answers, manifests backup.Files) {
	if !found.Has("control-plane") || found["manifests"].Exit > 1 {
		return
	}
	containers := containersIn(manifests)
	for _, program := range controlPlanePrograms {
		starts := func(c podContainer) bool {
			return c.manifest == manifestOf(program) || c.Name == program || len(c.Command) > 0 && path.Base(c.Command[0]) == program
		}
		isMissed := program != "etcd" && (!runs(found, program) || !h.Pod.Kubelet.Active)
		if !slices.ContainsFunc(containers, starts) && (manifests[manifestOf(program)] != nil || isMissed) {
			h.Pod.BadManifests = append(h.Pod.BadManifests, program)
		}
	}
}
