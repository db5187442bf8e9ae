package k0s

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

var toNewHost = op.Adaptation{
	Own:         map[string]string{"10.0.0.1": "10.0.0.4", "fd00::1": "fd00::4", "k0s": "cp-4"},
	PeerAddress: "10.0.0.4", Hostname: "cp-4", DataDir: "/srv/k0s", TokenFile: "/token",
}

func TestAPeersConfigurationGetsTheNewHostsAddresses(t *testing.T) {
	for name, test := range map[string]struct{ peers, want string }{
		"no file":    {"", strings.Replace(defaultConfig, "{}", "{storage: {etcd: {peerAddress: 10.0.0.4}}}", 1)},
		"empty keys": {"spec:\n  storage:\n    etcd:\n", "spec:\n  storage:\n    etcd:\n      peerAddress: 10.0.0.4\n"},
		"own and shared addresses": {`# kept
spec:
  api:
    address: 10.0.0.1
    externalAddress: 10.0.0.1
    sans: [10.0.0.1, 10.0.0.12]
    extraArgs: {service-account-issuer: 'https://10.0.0.1:6443', audit-policy-file: /etc/k0s/audit.yaml}
  storage:
    etcd:
      peerAddress: other.example
      extraArgs: {name: first, listen-metrics-urls: 'http://[fd00::1]:2381,http://k0s:2381'}
  extensions: {helm: {charts: [{values: 'host: 10.0.0.1'}]}}
`, `# kept
spec:
  api:
    address: 10.0.0.4
    externalAddress: 10.0.0.1
    sans: [10.0.0.1, 10.0.0.12, 10.0.0.4]
    extraArgs: {service-account-issuer: 'https://10.0.0.1:6443', audit-policy-file: /etc/k0s/audit.yaml}
  storage:
    etcd:
      peerAddress: 10.0.0.4
      extraArgs: {name: cp-4, listen-metrics-urls: 'http://[fd00::4]:2381,http://cp-4:2381'}
  extensions: {helm: {charts: [{values: 'host: 10.0.0.1'}]}}
`},
		"an alias": {
			"spec: {api: {address: &own 10.0.0.1, externalAddress: *own}, storage: {etcd: {peerAddress: *own}}}",
			"spec: {api: {address: 10.0.0.4, externalAddress: 10.0.0.1}, storage: {etcd: {peerAddress: 10.0.0.4}}}\n",
		},
		"keepalived": {`spec:
  storage: {etcd: {peerAddress: 10.0.0.1}}
  network:
    controlPlaneLoadBalancing:
      keepalived:
        vrrpInstances:
          - {unicastSourceIP: 10.0.0.1, unicastPeers: [10.0.0.2]}
          - {unicastSourceIP: 10.0.0.1, unicastPeers: [10.0.0.4, 10.0.0.2]}
`, `spec:
  storage: {etcd: {peerAddress: 10.0.0.4}}
  network:
    controlPlaneLoadBalancing:
      keepalived:
        vrrpInstances:
          - {unicastSourceIP: 10.0.0.4, unicastPeers: [10.0.0.2, 10.0.0.1]}
          - {unicastSourceIP: 10.0.0.4, unicastPeers: [10.0.0.1, 10.0.0.2]}
`},
	} {
		config, err := parseEditable([]byte(test.peers))
		if err != nil {
			t.Fatal(name, err)
		}
		config.adapt(toNewHost)
		if got, err := config.text(); got != test.want || err != nil {
			t.Errorf("%s gives %v:\n%s", name, err, got)
		}
	}
}

func TestAConfigurationThatIsNotYAMLIsRefusedAndNotQuoted(t *testing.T) {
	if _, err := parseEditable([]byte("spec: {password: hunter2")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestAPeersServiceIsReadWholeAndShownWithoutItsSecrets(t *testing.T) {
	for _, unit := range []string{
		"Environment=\"NOTE=two hunter2\" K0S_TOKEN=H4sIAAAA HTTPS_PROXY=http://u:hunter2@proxy\nDropInPaths=\n",
		"#!/sbin/openrc-run\nexport NOTE='two hunter2'\nexport HTTPS_PROXY=http://u:hunter2@proxy\nname=$(basename \"it's\")\n",
	} {
		found := scripttest.Parse(scripttest.Frames("running", "yes", "unit", unit,
			"command-line", "/bin/k0s\ncontroller\n-c\n/k0s.yaml\n--enable-worker\nH4sIAAAA\n--token-file=/old\n"+
				"--kubelet-extra-args\n--node-ip=10.0.0.1 --password=hunter2",
			"config", "spec: {api: {extraArgs: {oidc-client-secret: hunter2}, rawArgs: [--token=hunter2]}}"), "")
		own, err := readInstallation(found)
		want := op.Argv{
			"k0s", "install", "controller", "--config=/k0s.yaml", "--data-dir=/srv/k0s", "--token-file=/token", "--enable-worker",
			"--kubelet-extra-args=--node-ip=10.0.0.4 --password=hunter2", "--env=NOTE=two hunter2", "--env=HTTPS_PROXY=http://u:hunter2@proxy",
		}
		if got := (op.InstallService{Binary: "k0s", Adaptation: toNewHost}).Argv(own.flags, own.environment); !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
		shown, err := json.Marshal(readSetup(found))
		if err != nil || strings.Contains(string(shown), "hunter2") || !strings.Contains(string(shown), "--node-ip=10.0.0.1") {
			t.Errorf("the observation has %s: %v", shown, err)
		}
	}
}

func TestAFileIsKnownEvenIfItsSettingIsNamedLikeASecret(t *testing.T) {
	found := scripttest.Parse(scripttest.Frames("unit", "", "config",
		"spec: {api: {extraArgs: {authorization-config: /a.yaml}, rawArgs: [--authorization-config=/b.yaml]}}"), "")
	if settings := readSetup(found).Settings; len(settings) != 2 || !strings.HasSuffix(settings[1].Value, "/b.yaml") {
		t.Errorf("got %v", settings)
	}
}

func TestTheNextStartIsReadFromTheServiceAndTheFile(t *testing.T) {
	for _, test := range []struct{ service, config, want string }{
		{"k0s\ncontroller\n--data-dir=/srv/k0s/", "", ""},
		{"k0s\ncontroller", "", "/var/lib/k0s"},
		{"k0s\ncontroller\n--data-dir\n/srv/k0s", "spec: {storage: {type: kine}}", "kine"},
	} {
		var h cluster.Host
		readHost(&h, scripttest.Parse(scripttest.Frames("service-init", "systemd", "k0s-data-dir", "/srv/k0s",
			"k0s-status", `{"Version": "v1.34.3"}`, "service-command", test.service, "config", test.config), ""))
		if got := h.K0s.NextDataDir + string(h.K0s.NextStorage); got != test.want {
			t.Errorf("%+v gives %q", test, got)
		}
	}
}
