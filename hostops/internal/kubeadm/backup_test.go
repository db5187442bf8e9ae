package kubeadm

import (
	"fmt"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestAFileOfAStaticPodIsFoundOnTheHostThroughItsVolume(t *testing.T) {
	var pod staticPod
	if err := yaml.Unmarshal([]byte(`spec:
  containers:
  - name: kube-apiserver
    command: [/bin/kube-apiserver, --encryption-provider-config=/enc/keys.yaml, --client-ca-file=/pki/ca.crt, --oidc-ca-file=/in/image.pem]
    args: [--audit-log-path=/audit]
    volumeMounts: [{name: audit, mountPath: /audit}, {name: enc, mountPath: /enc/}, {name: pki, mountPath: /pki}]
  volumes:
  - {name: audit, hostPath: {path: /var/log/audit}}
  - {name: enc, hostPath: {path: /srv/enc}}
  - {name: pki, hostPath: {path: /opt/pki}}
`), &pod); err != nil {
		t.Fatal(err)
	}
	c := pod.Spec.Containers[0]
	var got []string
	for _, n := range pod.named(c) {
		got = append(got, fmt.Sprint(pod.onHost(c, n.Path), " ", n.Needed))
	}
	want := []string{
		"/srv/enc/keys.yaml true", "/opt/pki/ca.crt true", "/in/image.pem false", "/opt/pki/ca.key false", "/srv/enc false", "/opt/pki false",
	}
	if !slices.Equal(got, want) || !pod.named(c)[0].HoldsKeys() {
		t.Errorf("got %q", got)
	}
}
