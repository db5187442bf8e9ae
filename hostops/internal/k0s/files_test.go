package k0s

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/hostops/internal/backup"
)

func configOf(t *testing.T, text string) *editableConfig {
	t.Helper()
	config, err := parseEditable([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestEveryFileThatASettingNamesIsFoundAndNoPathOfAPodOrALog(t *testing.T) {
	own := installation{
		flags: []string{
			"--config=/etc/k0s/k0s.yaml", "--data-dir=/srv/k0s", "--token-file=/etc/k0s/token",
			"--kube-controller-manager-extra-args=--root-ca-file /etc/pki/ca.crt", "--kubelet-extra-args=--resolv-conf=/etc/resolv.conf",
		},
		config: configOf(t, `spec:
  api:
    extraArgs:
      encryption-provider-config: /srv/k0s/encryption.cfg
      audit-log-path: /var/log/audit.log
      client-ca-file: /srv/k0s/pki/ca.crt
      oidc-ca-file: /etc/ssl/certs/ca-certificates.crt
      oidc-issuer-url: https://login.example.com/realms/a
      tls-sni-cert-key: "/etc/a.crt,/etc/a.key:*.example.com"
    rawArgs: [--token-auth-file, /etc/k0s/tokens.csv]
  extensions:
    helm:
      charts: [{chartname: /opt/shop.tgz, values: "hostPath: /etc/hosts"}]
`)}
	var got []string
	for _, n := range own.named("/srv/k0s/") {
		got = append(got, fmt.Sprintf("%s own=%t needed=%t", n, n.Own, n.Needed))
	}
	want := []string{
		"/etc/pki/ca.crt (--kube-controller-manager-extra-args --root-ca-file) own=false needed=true",
		"/etc/resolv.conf (--kubelet-extra-args --resolv-conf) own=true needed=false",
		"/srv/k0s/encryption.cfg (spec.api --encryption-provider-config) own=false needed=true",
		"/etc/ssl/certs/ca-certificates.crt (spec.api --oidc-ca-file) own=true needed=true",
		"/etc/a.crt (spec.api --tls-sni-cert-key) own=true needed=true",
		"/etc/a.key (spec.api --tls-sni-cert-key #2) own=true needed=true",
		"/opt/shop.tgz (spec.extensions.helm.charts[0].chartname) own=false needed=false",
		"/etc/k0s/tokens.csv (spec.api --token-auth-file) own=false needed=true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAnArchivesConfigurationComesBackAroundWhatIsTheHostsOwn(t *testing.T) {
	archived := configOf(t, `spec:
  api: {address: 10.0.0.1, externalAddress: old.example.com, port: 7443, extraArgs: {audit-policy-file: /var/lib/k0s/audit.yaml}}
  storage: {etcd: {peerAddress: 10.0.0.1, extraArgs: {force-new-cluster: "true"}}}
  scheduler: {extraArgs: {bind-address: 10.0.0.1}}
  extensions: {helm: {charts: [{name: shop, values: "password: hunter2"}, {chartname: /opt/a-1.tgz}]}}
`)
	own := configOf(t, `# edited
spec:
  storage: {etcd: {peerAddress: 10.0.0.4, extraArgs: {quota-backend-bytes: "9"}}}
  api: {address: 10.0.0.4, externalAddress: new.example.com, extraArgs: {audit-policy-file: /srv/k0s/audit.yaml, v: "9"}}
  extensions: {helm: {charts: [{name: shop}, {chartname: /opt/a-2.tgz}]}}
`)
	archived.restoredFor(own, toNewHost)
	want := []string{
		"- spec.api.extraArgs.v: 9",
		"- spec.extensions.helm.charts[1].chartname: /opt/a-2.tgz",
		"+ spec.scheduler.extraArgs.bind-address: 10.0.0.4",
		"+ spec.extensions.helm.charts[0].values: [redacted]",
		"+ spec.extensions.helm.charts[1].chartname: /opt/a-1.tgz",
	}
	if got := own.diffTo(archived); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if text, err := archived.text(); err != nil || !strings.Contains(text, "hunter2") || (installation{config: archived}).quota() != 9 {
		t.Errorf("the file is %s: %v", text, err)
	}
}

func TestOnlyAnAutopilotPlanThatIsFinishedOutlivesItsCluster(t *testing.T) {
	for state, ends := range map[string]bool{"": true, "Schedulable": true, "SchedulableWait": true, "Completed": false} {
		if endsWithOldCluster("/registry/autopilot.k0sproject.io/plans/autopilot", fmt.Appendf(nil, `{"status":{"state":%q}}`, state)) != ends {
			t.Errorf("a Plan in the state %q", state)
		}
	}
}

func TestFilesDifferByTheirValuesAndNotByTheirStyle(t *testing.T) {
	same := func(a, b string) bool {
		return sameContent(&backup.File{Data: []byte(a)}, &backup.File{Data: []byte(b)})
	}
	const keys = "kind: Keys\nkeys: [{name: a}, {name: b}]\n"
	if !same(keys, "# ours\r\nkeys:\r\n- name: a\r\n- name: 'b'\r\nkind: Keys\r\n") {
		t.Error("comments, order or line ends make a difference")
	}
	for _, other := range []string{"kind: Keys\nkeys: [{name: b}, {name: a}]", keys + "identity: {}\n", keys + "---\nmore: 1\n", "a,b\n"} {
		if same(keys, other) || same("a,b\nc", "a,b c") {
			t.Errorf("%q passes for the same", other)
		}
	}
}

func TestABackupTakesEachStackAsTheLeaderHasIt(t *testing.T) {
	file := func(text string) *backup.File { return &backup.File{Data: []byte(text)} }
	follower := Manifests{files: backup.Files{"shop/a": file("stale"), "shop/gone": file("stale"), "lone/a": file("lone")}}
	leader := Manifests{files: backup.Files{"shop/a": file("applied"), "shop/b": file("applied")}, leads: true}
	if got := inForce([]Manifests{follower, leader}); len(got) != 3 || !got.Below("shop").Equal(leader.files.Below("shop")) {
		t.Errorf("got %v", got)
	}
	if leader.leads = false; len(inForce([]Manifests{follower, leader})) != 4 {
		t.Error("without a leader, a file is left out")
	}
}
