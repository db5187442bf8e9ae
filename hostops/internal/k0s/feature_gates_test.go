package k0s

import (
	"strings"
	"testing"
)

func TestFeatureGatesAreReadWhereverK0sTakesThem(t *testing.T) {
	onDisk := parseConfig([]byte(`spec:
  featureGates: [{name: A, enabled: true}, {name: B, components: [kubelet]}]
  api: {extraArgs: {feature-gates: "C=True, D = 0,A=true", token: "Secret=true"}}
  controllerManager: {rawArgs: [--feature-gates=E=false, --v=1]}
  scheduler: {rawArgs: [--feature-gates, "F=true, G=true", --feature-gates=H=true]}
  network: {kubeProxy: {extraArgs: {feature-gates: I=true}}}
  workerProfiles: [{name: default, values: {featureGates: {J: false}}}]`))
	const want = "A=true B=false C=true D=false E=false F=true G=true H=true I=true J=false K=true L=false"
	for _, command := range []string{
		`k0s controller --feature-gates=OfK0s=true --kubelet-extra-args=--feature-gates=K=true,L=false --node-labels=a=true`,
		`k0s controller --kubelet-extra-args=--v=1\x20--feature-gates\x20K=true,L=false\x20--node-labels=a=true`,
		`k0s controller --kubelet-extra-args '--feature-gates="K=true,L=false"' --labels a=true`,
	} {
		if got := strings.Join(featureGates(strings.Fields(command), onDisk), " "); got != want {
			t.Errorf("%s gives %s", command, got)
		}
	}
}
