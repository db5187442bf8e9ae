package kubeadm

import (
	"strings"
	"testing"

	"muster/hostops/internal/backup"
	"muster/internal/op"
)

const founderManifest = `# Edited for the quota.
spec:
  containers:
  - command:
    - etcd
    - --data-dir=/var/lib/etcd
    - --initial-advertise-peer-urls=https://192.0.2.1:2380
    - --initial-cluster=cp-1=https://192.0.2.1:2380
    - --name=cp-1
    image: etcd:3.6.4-0
`

func manifests(nameAndText ...string) backup.Files {
	files := backup.Files{}
	for i := 0; i < len(nameAndText); i += 2 {
		files[manifestsDir+"/"+nameAndText[i]] = &backup.File{Data: []byte(nameAndText[i+1])}
	}
	return files
}

func TestOnlyTheTwoInitialFlagsOfAManifestChange(t *testing.T) {
	const members = "cp-1=https://192.0.2.1:2380,cp-2=https://[2001:db8::2]:2380"
	edited, err := setInitialCluster([]byte(founderManifest), op.SetInitialCluster{Members: members})
	want := strings.NewReplacer("cluster=cp-1=https://192.0.2.1:2380", "cluster="+members,
		"    image:", "    - --initial-cluster-state=existing\n    image:").Replace(founderManifest)
	if err != nil || string(edited) != want {
		t.Errorf("%v, got:\n%s", err, edited)
	}
}

func TestEveryFormOfAManifestCanOnlyJoinAfterTheEdit(t *testing.T) {
	const url = "--initial-advertise-peer-urls=https://192.0.2.1:2380"
	for _, container := range []string{
		`{command: [etcd, "` + url + `", --initial-cluster-state=new, --initial-cluster-state=new]}`,
		`{command: [etcd], args: ["` + url + `", --initial-cluster-state, new, --initial-cluster, a=b]}`,
		`{"command": ["etcd", "--initial-cluster-state=new"], "args": ["` + url + `"]}`,
	} {
		edited, err := setInitialCluster([]byte("spec: {containers: ["+container+"]}\r\n"), op.SetInitialCluster{Members: "x=y"})
		settings := etcdSettings(manifests("etcd.yaml", string(edited)))
		if err != nil || !settings.Existing || settings.InitialCluster != "x=y" || strings.Contains(string(edited), "new") {
			t.Errorf("%s gives %v and:\n%s", container, err, edited)
		}
	}
}

func TestAManifestIsNotEditedWhereEtcdWouldNotGoByIt(t *testing.T) {
	for want, files := range map[string]backup.Files{
		"":                      manifests("etcd.yaml", founderManifest, ".etcd.yaml.swp", founderManifest),
		"a second manifest":     manifests("etcd.yaml", founderManifest, "etcd.yaml.bak", founderManifest),
		"ETCD_INITIAL_CLUSTER":  manifests("etcd.yaml", founderManifest+"    env: [{name: ETCD_INITIAL_CLUSTER}]\n"),
		"its settings as flags": manifests("etcd.yaml", founderManifest+"    args: [--config-file=/etcd.yml]\n"),
	} {
		if got := etcdSettings(files).Uneditable; !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
