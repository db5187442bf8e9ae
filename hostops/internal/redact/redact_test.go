package redact

import (
	"strings"
	"testing"
)

func TestSecretsAreKnownByTheirShape(t *testing.T) {
	for line, secret := range map[string]string{
		`k0s controller H4sIAAAAAAAC/2xV3Y6jOBO9z1PwAj2fDUlLRPouBmIgJDjC2GXiO8B`:       "2xV3Y6",
		`joining with abcdef.0123456789abcdef now`:                                     "0123456789abcdef",
		`Authorization: Bearer opaque-value`:                                           "opaque",
		`sent eyJhbGciOi.eyJzdWIi.c2ln to the server`:                                  "eyJzdWIi",
		`HTTPS_PROXY=http://ops:p@ss/word@proxy:3128`:                                  "ss/word",
		`https_proxy=ops:hunter2@proxy:3128`:                                           "hunter2",
		`dial mysql://root:hunter2@tcp(db:3306)/k0s failed`:                            "hunter2",
		`msg="values {\"password\":\"two words\",\"a\":1}"`:                            "words",
		`authPass: hunter2`:                                                            "hunter2",
		`  auth_pass hunter2`:                                                          "hunter2",
		`kubeadm join --certificate-key 0f0f0f0f --v=2`:                                "0f0f",
		`--oidc-client-secret=hunter2`:                                                 "hunter2",
		"a: -----BEGIN EC PRIVATE KEY-----\nb: short\nc: -----END EC PRIVATE KEY-----": "short",
		"the log ends in -----BEGIN PRIVATE KEY-----\nshort":                           "short",
		`the log begins within a key: MIIEpAIBAAKCAQEAvZ8kQm3XyL0pTqRsW7dFgH1jK`:       "vZ8kQm",
	} {
		if got := Text(line); strings.Contains(got, secret) || !strings.Contains(got, Mark) {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func TestWhatExplainsAFaultIsKept(t *testing.T) {
	for _, line := range []string{
		`--token-file=/etc/k0s/token --data-dir=/var/lib/k0s`,
		`listen tcp 192.0.2.1:2380: bind: cannot assign requested address`,
		`open /var/lib/k0s/etcd/member/wal/0000000000000000-0000000000000000.wal: permission denied`,
		`invalid value "https://fd77::12:2380" for flag -listen-peer-urls`,
		`the token has expired`,
	} {
		if got := Text(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func TestAConfigurationKeepsOnlyWhatIsHarmlessAndGivesTheRestForLogs(t *testing.T) {
	got, secrets := YAML([]byte(`
# old password: in-a-comment
api: {address: 192.0.2.1, note: &shared by-an-alias, args: {client-secret: under-a-key}}
network: {authPass: pass}
helm:
  password: *shared
  values: |
    database: {dsn: any-name-at-all, kind: snapshot}
---
helm: [in-another-document]
`), "api", "network")
	log := Text("snapshot of any-name-at-all with pass", secrets...)
	for _, secret := range []string{"in-a-comment", "by-an-alias", "under-a-key", " pass", "any-name-at-all", "in-another-document"} {
		if strings.Contains(got+log, secret) {
			t.Errorf("%q is in:\n%s\n%s", secret, got, log)
		}
	}
	if !strings.Contains(got, "address: 192.0.2.1") || !strings.Contains(log, "snapshot") {
		t.Errorf("too much is gone from:\n%s\n%s", got, log)
	}
	if got, _ := YAML([]byte("a: [hunter2"), "a"); strings.Contains(got, "hunter2") {
		t.Errorf("a file that does not parse became %q", got)
	}
}

func TestAServiceKeepsOnlyItsProxyVariables(t *testing.T) {
	got := Service("Environment=DSN=first \\\n  OTHER=second \"HTTPS_PROXY=http://ops:third'@proxy\" NO_PROXY=a,b\n" +
		"# export X='fourth'\nRestart=always")
	for text, want := range map[string]bool{
		"first": false, "second": false, "third": false, "fourth": false, "NO_PROXY=a,b": true, "@proxy": true, "Restart=always": true,
	} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q in %q is not %v", text, got, want)
		}
	}
}
