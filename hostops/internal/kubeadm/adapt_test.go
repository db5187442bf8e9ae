package kubeadm

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io/fs"
	"net"
	"strings"
	"testing"
	"time"

	"muster/hostops/internal/backup"
	"muster/internal/op"
)

const pki = kubernetesDir + "/pki/"

// nodeOne returns the files of cp-1 at 192.0.2.1, whose cluster has the virtual address 192.0.2.100.
func nodeOne(t *testing.T) backup.Files {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().AddDate(9, 0, 0),
	}
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	encoded, _ := x509.MarshalPKCS8PrivateKey(key)
	files := manifests("etcd.yaml", founderManifest,
		"kube-apiserver.yaml", "spec: {containers: [{command: [kube-apiserver, --advertise-address=192.0.2.1, --peer=https://192.0.2.11,\n"+
			" --service-account-issuer=https://192.0.2.1:6443]}]}")
	files[pki+"ca.crt"] = &backup.File{Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})}
	files[pki+"ca.key"] = &backup.File{Data: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})}
	ca := issuersIn(files)[0]

	server, serverKey, errServer := ca.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "kube-apiserver"}, DNSNames: []string{"cp-1", "kubernetes"},
		IPAddresses: []net.IP{net.ParseIP("192.0.2.1"), net.ParseIP("192.0.2.100")},
	})
	client, clientKey, err := ca.issue(&x509.Certificate{Subject: pkix.Name{CommonName: "system:node:cp-1"}})
	if err != nil || errServer != nil {
		t.Fatal(err, errServer)
	}
	files[pki+"apiserver.crt"], files[pki+"apiserver.key"] = &backup.File{Data: server}, &backup.File{Data: serverKey, Mode: 0o600}
	files[kubeletConf] = &backup.File{Data: []byte("server: https://192.0.2.1:6443\nname: system:node:cp-1\n" +
		"client-certificate-data: " + base64.StdEncoding.EncodeToString(client) +
		"\nclient-key-data: " + base64.StdEncoding.EncodeToString(clientKey))}
	files[kubeletFlags] = &backup.File{Data: []byte(`ARGS="--node-ip=192.0.2.1 --hostname-override=cp-1 --provider-id=aws:///i-1 --x=cp-1"`)}
	return files
}

var asNodeTwo = op.RestoreFiles{Adaptation: op.Adaptation{Hostname: "cp-2", PeerAddress: "192.0.2.2"}, Addresses: []string{"192.0.2.2"}}

func TestAnotherNodeGetsItsOwnNameAndAddressAndCanOnlyJoin(t *testing.T) {
	files, err := adapt(nodeOne(t), asNodeTwo)
	if err != nil {
		t.Fatal(err)
	}
	if settings := etcdSettings(files); !settings.Existing || settings.Name != "cp-2" || settings.PeerURLs[0] != "https://192.0.2.2:2380" {
		t.Errorf("got %+v", settings)
	}
	for file, want := range map[string]string{
		manifestOf("kube-apiserver"): "--advertise-address=192.0.2.2, --peer=https://192.0.2.11,\n --service-account-issuer=https://192.0.2.1:",
		kubeletFlags:                 `"--node-ip=192.0.2.2 --hostname-override=cp-2  --x=cp-1"`,
		kubeletConf:                  "server: https://192.0.2.2:6443\nname: system:node:cp-2\n",
	} {
		if !strings.Contains(string(files.Data(file)), want) {
			t.Errorf("%s is %s", file, files.Data(file))
		}
	}
}

func TestAnotherNodeGetsCertificatesAndKeysOfItsOwnUnderTheSameCA(t *testing.T) {
	model := nodeOne(t)
	files, _ := adapt(model, asNodeTwo)
	pair, err := tls.X509KeyPair(files.Data(pki+"apiserver.crt"), files.Data(pki+"apiserver.key"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"cp-2", "192.0.2.2", "192.0.2.100", "kubernetes"} {
		if err := pair.Leaf.VerifyHostname(name); err != nil {
			t.Error(err)
		}
	}
	client := embedded(embeddedCertificate, files.Data(kubeletConf))
	if issuersIn(model).of(pair.Leaf) == nil || issuersIn(model).of(client) == nil || client.Subject.CommonName != "system:node:cp-2" {
		t.Errorf("the certificates are for %s and %s", pair.Leaf.Subject, client.Subject)
	}
	isSame := func(file string) bool { return bytes.Equal(files.Data(file), model.Data(file)) }
	if isSame(pki+"apiserver.key") || !isSame(pki+"ca.key") || !isSame(pki+"ca.crt") || files[pki+"apiserver.key"].Mode != 0o600 {
		t.Error("a key of the other node was copied, its mode was lost, or the CA has changed")
	}
}

func TestWithoutTheKeyOfItsCAAnotherNodesCertificateIsLeftOut(t *testing.T) {
	model := nodeOne(t)
	delete(model, pki+"ca.key")
	if files, err := adapt(model, asNodeTwo); err != nil || files[pki+"apiserver.crt"] != nil || files[kubeletConf] != nil {
		t.Errorf("it got what is made out to cp-1: %v", err)
	}
	asItself := op.RestoreFiles{Adaptation: op.Adaptation{Hostname: "cp-1", PeerAddress: "192.0.2.1"}}
	if files, _ := adapt(model, asItself); !bytes.Equal(files.Data(pki+"apiserver.crt"), model.Data(pki+"apiserver.crt")) {
		t.Error("the same node has lost its certificate")
	}
}

// movedByHand is what the usual restore by hand leaves.
const movedByHand = founderManifest + `    volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
  volumes:
  - name: data
    hostPath:
      path: /var/lib/etcd/restored
`

func TestAVolumeAtAnotherPathIsSeenAndNeitherItNorASecondManifestIsPassedOn(t *testing.T) {
	model := manifests("etcd.yaml", movedByHand, "etcd.yaml.bak", founderManifest)
	if got := etcdSettings(model).NextDataDir; got != "/var/lib/etcd/restored" {
		t.Errorf("the next start is taken to use %q", got)
	}
	files, err := adapt(model, asNodeTwo)
	if settings := etcdSettings(files); err != nil || len(files) != 1 || settings.NextDataDir != "" || !settings.Existing {
		t.Errorf("%v, %d files, and %+v", err, len(files), settings)
	}
}

func TestASecretIsGivenClosedToOtherUsers(t *testing.T) {
	for text, want := range map[string]fs.FileMode{"kind: EncryptionConfiguration": 0o640, "kind: Policy": 0o644} {
		if got := privateIfSecret(&backup.File{Mode: 0o644, Data: []byte(text)}).Mode; got != want {
			t.Errorf("%q gets the mode %v", text, got)
		}
	}
}
