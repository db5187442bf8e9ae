package kubeadm

import (
	"fmt"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script/scripttest"
)

func TestStoppedPodsAndBadManifests(t *testing.T) {
	const usual = "spec: {containers: [{name: kube-scheduler, command: [kube-scheduler, --kubeconfig=/etc/kubernetes/scheduler.conf]}]}"
	for _, c := range []struct{ name, file, text, want string }{
		{"stopped", "kube-scheduler.yaml", usual, "[kube-scheduler] 70 []"},
		{"not valid", "kube-scheduler.yaml", "spec: [", "[] 0 [kube-scheduler]"},
		{"hidden", ".kube-scheduler.yaml", usual, "[] 0 [kube-scheduler]"},
		{"under another name", "scheduler.yml", usual, "[] 0 []"},
		{"with other flags", "kube-scheduler.yaml", "spec: {containers: [{command: [kube-scheduler, --config=/c]}]}", "[] 0 []"},
	} {
		h := cluster.Host{Pod: cluster.Pod{Kubelet: cluster.Service{Active: true}}, Vitals: cluster.Vitals{Time: time.Unix(1000, 0)}}
		found := scripttest.Parse(scripttest.Frames("control-plane", "yes", "manifests-changed", "900\n930",
			"stat-kube-apiserver", "1", "stat-kube-controller-manager", "2"), "")
		manifests := backup.Files{manifestsDir + "/" + c.file: {Data: []byte(c.text)}}
		readStopped(&h, found, manifests)
		readBadManifests(&h, found, manifests)
		var stopped []string
		for _, exit := range h.Vitals.Stopped {
			stopped = append(stopped, exit.Program)
		}
		if got := fmt.Sprint(stopped, h.Vitals.SettledSeconds, h.Pod.BadManifests); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
