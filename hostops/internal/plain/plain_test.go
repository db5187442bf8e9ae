package plain

import (
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func stoppedHost(command, environment, config string) script.Answers {
	return scripttest.Parse(scripttest.Frames(
		"unit", "LoadState=loaded\nActiveState=inactive\nFragmentPath=/unit\nWorkingDirectory=/var/lib\n"+
			"Environment=ETCD_NAME=unit DAEMON_ARGS=\n"+
			"ExecStart={ path=/bin/etcd ; argv[]="+command+" ; ignore_errors=no ; pid=0 }",
		"environment-path-1", "/env", "environment-1", environment, "config-path-1", "/config", "config-1", config,
	), "")
}

func TestSettingsAreTakenInEtcdsOrder(t *testing.T) {
	const tls = "ETCD_TRUSTED_CA_FILE=/ca\nETCD_CERT_FILE=/server\nETCD_PEER_CERT_FILE=/peer\n" +
		"ETCD_LISTEN_CLIENT_URLS=https://0.0.0.0:2379\n" +
		"ETCD_INITIAL_ADVERTISE_PEER_URLS=https://192.0.2.1:2380\n"
	for _, c := range []struct{ name, command, environment, config, want string }{
		{"defaults", "etcd", "", "", "/var/lib/unit.etcd http://localhost:2379"},
		{"a file over the unit", "etcd", "# ETCD_NAME=no\n ETCD_NAME = \"a#b\"\r\n", "", "/var/lib/a#b.etcd http://localhost:2379"},
		{"a flag over a variable", "etcd $DAEMON_ARGS", "ETCD_DATA_DIR=/a\nDAEMON_ARGS=-data-dir \\\n /b/", "", "/b http://localhost:2379"},
		{"a shell in between", `bash -c etcd --data-dir="${DIR}"`, "DIR='/$c'", "", "/$c http://localhost:2379"},
		{"the server's certificate", "etcd", tls, "", "/var/lib/unit.etcd https://192.0.2.1:2379 /ca /server"},
		{"the peer's", "etcd", tls + "ETCD_PEER_TRUSTED_CA_FILE=/ca", "", "/var/lib/unit.etcd https://192.0.2.1:2379 /ca /peer"},
		{"that of etcdctl", "etcd", tls + "ETCDCTL_CERT=/admin", "", "/var/lib/unit.etcd https://192.0.2.1:2379 /ca /admin"},
		{"a config file over all", "etcd --name=flag --config-file=/config", tls,
			"listen-client-urls: https://192.0.2.1:1,https://127.0.0.1:2\n" +
				"client-transport-security: {trusted-ca-file: /c, cert-file: /s, auto-tls: false}",
			"/var/lib/default.etcd https://127.0.0.1:2 /c /s"},
	} {
		now, _ := launches(stoppedHost(c.command, c.environment, c.config))
		in := now.inputs()
		inputs := []string{in["plain_dir"], in["plain_endpoint"], in["plain_ca_file"], in["plain_cert_file"]}
		got := strings.TrimSpace(strings.Join(inputs, " "))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAProbeCountsOnlyIfItAskedByTheSettingsThatItFound(t *testing.T) {
	m := &memory{inputs: launch{}.inputs()}
	for _, c := range []struct {
		environment string
		again       bool
	}{{"", true}, {"", false}, {"ETCD_DATA_DIR=/moved", true}} {
		var h cluster.Host
		if again := m.Learn(&h, stoppedHost("etcd", c.environment, "")); again != c.again || again != (h.Failure != nil) {
			t.Errorf("%+v: got %v and %v", c, again, h.Failure)
		}
	}
}

func TestAConfigFileForcesANewClusterInAnyOfYAMLsWords(t *testing.T) {
	for word, want := range map[string]string{"true": "/config", "yes": "/config", "On": "/config", "no": "", "false": ""} {
		var h cluster.Host
		if readHost(&h, stoppedHost("etcd --config-file /config", "", "force-new-cluster: "+word)); h.Vitals.ForcedBy != want {
			t.Errorf("%s gives %q", word, h.Vitals.ForcedBy)
		}
	}
}

func TestABundleHasNoValueOfAVariableThatIsNoKnownFlag(t *testing.T) {
	found := stoppedHost("etcd", "ETCD_ROOT_PASS=correct-horse\nETCD_DATA_DIR=/data", "")
	found["log"] = script.Answer{Stdout: []byte("unrecognized environment variable ETCD_ROOT_PASS=correct-horse")}
	files := evidence(found)
	if all := files["etcd-flags.txt"] + files["etcd.log"]; strings.Contains(all, "horse") || !strings.Contains(all, "--data-dir=/data") {
		t.Error(all)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("etcd $A --config-file /config", "A=\"--force-new-cluster\"\nETCD_LISTEN_CLIENT_URLS=https://[::]:1",
		"peer-transport-security: {a: b}")
	f.Fuzz(func(t *testing.T, command, environment, config string) {
		found := stoppedHost(command, environment, config)
		var h cluster.Host
		readHost(&h, found)
		now, _ := launches(found)
		if in := now.inputs(); !strings.HasPrefix(in["plain_dir"], "/") || !strings.HasPrefix(in["plain_endpoint"], "http") {
			t.Errorf("got %q", in)
		}
	})
}

func TestASecretStaysOutOfTheLastWordsWhereverItStands(t *testing.T) {
	const secret = "correct  horse"
	for _, log := range []string{"panic: bad value " + secret, strings.Repeat("x ", 196) + secret} {
		if line := (unit{"Result": "exit-code"}).exit(log, []string{secret}).Line; line == "" || strings.Contains(line, "correct") {
			t.Errorf("got %q", line)
		}
	}
}
