package backup

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/internal/op"
)

func drillOf(t *testing.T, distribution cluster.Distribution, bundle *Bundle, snapshot []byte) (Drill, error) {
	t.Helper()
	var file bytes.Buffer
	_, err := Write(&file, bundle, streamOf(snapshot), t.TempDir())
	must(t, err)
	job := DrillJob{
		Read:   func(read func(io.Reader) error) error { return read(bytes.NewReader(file.Bytes())) },
		SHA256: fmt.Sprintf("%x", sha256.Sum256(file.Bytes())), Distribution: distribution,
	}
	return job.Run(nil)
}

func newPair(t *testing.T) (public, private *File) {
	t.Helper()
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	publicDER, errPublic := x509.MarshalPKIXPublicKey(publicKey)
	privateDER, errPrivate := x509.MarshalPKCS8PrivateKey(privateKey)
	must(t, err, errPublic, errPrivate)
	return &File{Data: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER})},
		&File{Data: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER})}
}

func TestTheDrillCountsThePresentObjectsByKind(t *testing.T) {
	e := startEtcd(t)
	for key := range strings.FieldsSeq(`/registry/pods/a/1 /registry/pods/a/1 /registry/pods/b/2 /registry/pods/b/gone /registry/minions/n
		/registry/services/specs/a/s /registry/services/endpoints/a/s /kubernetes.io/configmaps/a/c /openshift.io/routes/a/r
		/registry/cert-manager.io/certificates/a/c /registry/k8s.example.org/services/specs/s
		/registry/masterleases/192.0.2.1 /registry/ranges/serviceips /calico/x compact_rev_key`) {
		e.put(key, "value")
	}
	e.delete("/registry/pods/b/gone")
	got, err := drillOf(t, "etcd", nil, seal(e.database()))
	want := database.Census{
		"pods": 2, "nodes": 1, "services": 1, "endpoints": 1, "configmaps": 1, "routes": 1,
		"certificates.cert-manager.io": 1, "services.k8s.example.org": 1, "other": 3,
	}
	if err != nil || !maps.Equal(got.Objects, want) {
		t.Error(got.Objects, err)
	}
}

func TestTheDrillReadsASecretWithTheArchivesKeysAlone(t *testing.T) {
	keys := func(provider string) NamedFiles {
		file := keysFor("secrets", provider)
		file.Setting = "kube-apiserver --encryption-provider-config"
		return NamedFiles{file}
	}
	aescbc := func(secret string) NamedFiles { return keys("{aescbc: {keys: [{name: k, secret: " + secret + "}]}}") }
	apiServer := NamedFiles{{Setting: "kube-apiserver --client-ca-file", Path: "/ca", Found: &File{}}}
	e := startEtcd(t)
	for _, c := range []struct {
		stored string
		named  NamedFiles
		want   string
	}{
		{"aescbc", aescbc(rightKey), "{secret false the archive's keys decrypt a Secret"},
		{"aescbc", aescbc(wrongKey), "/keys has no key that reads it"},
		{"aescbc", apiServer, "names no file for encryption at rest"},
		{"aescbc", nil, "{secret true no API server ran on its host"},
		{"kms", keys("{kms: {name: k, endpoint: vault}}"), "{secret true the key for its Secrets is in a KMS}] map[secrets:1] [the KMS"},
		{"", apiServer, "{secret false its Secrets need no key"},
	} {
		value := "k8s\x00"
		if c.stored != "" {
			value = string(sampleOf(c.stored)[0].Value)
		}
		e.put(secretKey, value)
		bundle := &Bundle{SnapshotName: op.BackupMember, Files: Files{}}
		bundle.Add(c.named)
		got, err := drillOf(t, cluster.Kubeadm, bundle, seal(e.database()))
		if text := fmt.Sprint(got, err); !strings.Contains(text, c.want) || strings.Contains(c.want, "{") != (err == nil) {
			t.Errorf("want %q, got %s", c.want, text)
		}
	}
}

func TestTheDrillMatchesEachKeyOfKubeadmAndOfOpenShift(t *testing.T) {
	snapshot := seal(startEtcd(t).database())
	public, private := newPair(t)
	_, other := newPair(t)
	for key, want := range map[*File]string{private: "each of its 1 keys", other: "is not the key of"} {
		// An external CA has no key.
		files := Files{"files/pki/sa.pub": public, "files/pki/sa.key": key, "files/pki/ca.crt": public}
		packed := archiveOf(t, "secrets/tls.crt", string(public.Data), "secrets/tls.key", string(key.Data))
		for distribution, files := range map[cluster.Distribution]Files{
			cluster.Kubeadm: files, cluster.OpenShift: {"static_kuberesources_1.tar.gz": {Data: packed}},
		} {
			got, err := drillOf(t, distribution, &Bundle{SnapshotName: op.BackupMember, Files: files}, snapshot)
			if text := fmt.Sprint(got, err); !strings.Contains(text, want) || (key == private) != (err == nil) {
				t.Errorf("%s: want %q, got %s", distribution, want, text)
			}
		}
	}
}

func TestABareSnapshotPassesTheDrillOnlyWhereThereIsNoControlPlane(t *testing.T) {
	snapshot := seal(startEtcd(t).database())
	for distribution, passes := range map[cluster.Distribution]bool{"etcd": true, cluster.Kubeadm: false, cluster.OpenShift: false} {
		if _, err := drillOf(t, distribution, nil, snapshot); (err == nil) != passes {
			t.Error(distribution, err)
		}
	}
}
