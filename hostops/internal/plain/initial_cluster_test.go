package plain

import (
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/op"
)

func settingsOf(command, environment, config string) cluster.EtcdSettings {
	var h cluster.Host
	readHost(&h, stoppedHost(command, environment, config))
	return h.Etcd.Settings
}

func TestTheInitialClusterIsSetInTheFormThatTheHostUses(t *testing.T) {
	const members = "a=http://192.0.2.1:2380,b=http://[2001:db8::2]:2380"
	for _, c := range []struct{ name, command, environment, config, kept string }{
		{"no setting yet", "etcd", "ETCD_NAME=a", "", "ETCD_NAME=a\nETCD_INITIAL_CLUSTER_STATE=existing\n"},
		{"variables", "etcd", "# ETCD_INITIAL_CLUSTER=no\r\nETCD_INITIAL_CLUSTER='a=b'\r\nETCD_INITIAL_CLUSTER_TOKEN=t\r\n" +
			"ETCD_INITIAL_CLUSTER_STATE=new\nETCD_INITIAL_CLUSTER_STATE=new\n", "", "ETCD_INITIAL_CLUSTER_TOKEN=t\r\n"},
		{"flags in a variable", "etcd $ARGS", `ARGS="--initial-cluster a=b --initial-cluster-token=t"`, "", ` --initial-cluster-token=t"`},
		{"flags with a state", "etcd $ARGS", "ARGS=-initial-cluster-state=new \\\n --initial-cluster=a=b", "", " \\\n "},
		{"a config file", "etcd --config-file=/config", "", "# Ours.\ninitial-cluster-state: 'new'\nname: a\n", "# Ours.\n"},
	} {
		before := settingsOf(c.command, c.environment, c.config)
		text := map[string]*string{"/env": &c.environment, "/config": &c.config}[before.InitialFile]
		if text == nil || before.Existing {
			t.Fatalf("%s: got %+v", c.name, before)
		}
		edited, err := setInitialCluster([]byte(*text), op.SetInitialCluster{Form: before.Form, Members: members})
		*text = string(edited)
		after := settingsOf(c.command, c.environment, c.config)
		if err != nil || !after.Existing || after.InitialCluster != members || !strings.Contains(*text, c.kept) {
			t.Errorf("%s: %v, %+v from:\n%s", c.name, err, after, edited)
		}
	}
}

func TestSettingsThatEtcdWouldNotGoByAreNotEdited(t *testing.T) {
	for want, settings := range map[string]cluster.EtcdSettings{
		"discovery":      settingsOf("etcd", "ETCD_DISCOVERY_SRV=example.com", ""),
		"only one of":    settingsOf("etcd --initial-cluster-state=new", "ETCD_INITIAL_CLUSTER=a=b", ""),
		"a package owns": settingsOf("etcd --initial-cluster=a=b", "", ""),
	} {
		if !strings.Contains(settings.Uneditable, want) {
			t.Errorf("got %+v, want %q", settings, want)
		}
	}
}
