package probe

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func TestTheClocksBoundsAllowForTheTripAndNotForTheScript(t *testing.T) {
	trip := Trip{time.UnixMilli(10_000), time.UnixMilli(10_800)}
	for clock, want := range map[string]cluster.ClockOffset{
		"14 +0200 600000000": {AtLeast: 3800 * time.Millisecond, AtMost: 4110 * time.Millisecond},
		"14 +0200 %N":        {AtLeast: 3200 * time.Millisecond, AtMost: 4510 * time.Millisecond},
	} {
		var v cluster.Vitals
		readClock(&v, scripttest.Parse(scripttest.Frames("clock", clock, "uptime", "7.00 1", "uptime-at-end", "7.50 1"), ""), trip)
		if *v.Offset != want || v.Time.Hour() != 2 {
			t.Errorf("%q gives %+v at %v", clock, v.Offset, v.Time)
		}
	}
}

func TestARealShellFindsTheFileSystemAndSaysWhatItLacks(t *testing.T) {
	for setup, lacking := range map[string]int{":": 0, "etcd_dir=relative": 0, "df() { return 127; }": 1} {
		var v cluster.Vitals
		readFileSystems(&v, scripttest.Run(t, script.Job{
			Inputs:       script.Inputs{"etcd_dir": filepath.Join(t.TempDir(), "not there yet"), "wal_dir": ""},
			Unprivileged: vitalsScript + setup + "\nby_lines\nreport_file_systems",
		}))
		if len(v.NotChecked) != lacking || len(v.FileSystems) != 1-lacking || lacking == 0 && v.FileSystems[0].Free == 0 {
			t.Errorf("%q gives %+v", setup, v)
		}
	}
}

func TestCertificatesAreReadFromTheFilesWhateverTheirDates(t *testing.T) {
	dir := t.TempDir()
	public, key, _ := ed25519.GenerateKey(nil)
	year := func(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }
	write := func(file string, cert, issuer *x509.Certificate) {
		der, err := x509.CreateCertificate(rand.Reader, cert, issuer, public, key)
		old, _ := os.ReadFile(filepath.Join(dir, file))
		if err != nil || os.WriteFile(filepath.Join(dir, file), append(old, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...), 0o600) != nil {
			t.Fatal(err)
		}
	}
	ca := func(name string, end int) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: year(end), IsCA: true, BasicConstraintsValid: true}
	}
	used, unused := ca("used", 2040), ca("unused", 2050)
	write("ca.crt", used, used)
	write("ca.crt", unused, unused)
	write("ca.key", used, used)
	write("peer.crt", &x509.Certificate{NotAfter: year(2001)}, used)
	write("bought.crt", &x509.Certificate{NotAfter: year(2002)}, ca("outside", 2060))
	_ = os.WriteFile(filepath.Join(dir, "empty.crt"), nil, 0o600)
	var files []string
	for _, name := range []string{"ca", "peer", "bought", "empty", "absent"} {
		files = append(files, filepath.Join(dir, name+".crt"))
	}
	write("embedded", &x509.Certificate{NotAfter: year(2003)}, used)
	var kubeconfigs []string
	for _, config := range []struct{ name, from, layout string }{
		{"admin.conf", "embedded", "users:\n- user:\n    client-certificate-data: %s\n    client-key-data: SECRET\n"},
		{"kubelet.conf", "embedded", `{"users":[{"user":{"client-certificate-data":"%s","client-key-data":"SECRET"}}]}`},
		{"copy.conf", "peer.crt", "client-certificate-data: '%s'\n"},
	} {
		cert, _ := os.ReadFile(filepath.Join(dir, config.from))
		kubeconfigs = append(kubeconfigs, filepath.Join(dir, config.name))
		_ = os.WriteFile(filepath.Join(dir, config.name), fmt.Appendf(nil, config.layout, base64.StdEncoding.EncodeToString(cert)), 0o600)
	}
	found := scripttest.Run(t, script.Job{
		Inputs: script.Inputs{
			"certificates": strings.Join(files, "\n"), "etcd_peer_cert": files[1], "etcd_server_cert": "", "api_cert": "",
			"kubeconfigs": strings.Join(kubeconfigs, "\n") + "\n/absent.conf",
		},
		Unprivileged: DetectScript + vitalsScript + "by_lines\nreport_certificates",
	})
	if strings.Contains(string(found["kubeconfigs"].Stdout), "SECRET") {
		t.Error("a kubeconfig's key has left the host")
	}
	var h cluster.Host
	readCertificates(&h, found)
	want := []cluster.Certificate{
		{File: files[0], Use: cluster.CertCA, NotAfter: year(2040), Issuer: "used"},
		{File: files[1], Use: cluster.CertEtcdPeer, NotAfter: year(2001), Issuer: "used", Renewable: true},
		{File: files[2], NotAfter: year(2002), Issuer: "outside"},
		{File: kubeconfigs[0], NotAfter: year(2003), Issuer: "used", Renewable: true},
		{File: kubeconfigs[1], Use: cluster.CertKubelet, NotAfter: year(2003), Issuer: "used"},
	}
	if !slices.Equal(h.Vitals.Certificates, want) || len(h.Vitals.NotChecked) != 1 {
		t.Errorf("got %+v", h.Vitals)
	}
}

func TestTheQuotaAndTheProxyComeFromTheProcess(t *testing.T) {
	for settings, want := range map[string]int64{
		"--quota-backend-bytes=":                                2 << 30,
		"--quota-backend-bytes=1000":                            1000,
		"ETCD_QUOTA_BACKEND_BYTES=2000\n--quota-backend-bytes=": 2000,
		"--config-file=/etcd.yaml\n--quota-backend-bytes=":      0,
	} {
		h := cluster.Host{Etcd: cluster.Etcd{Running: true, Status: cluster.Status{MemberID: 1}}}
		const proxies = "https_proxy=http://ops:p@ss@proxy:3128\nHTTP_PROXY=http://ops:pass@plain:80\n"
		readEtcdProcess(&h, scripttest.Parse(scripttest.Frames("etcd-settings", proxies+settings), ""))
		if h.Etcd.Status.DBQuota != want || h.Vitals.Process.Proxy != "proxy:3128" || h.Vitals.Process.HTTPProxy != "plain:80" {
			t.Errorf("%q gives %d and %+v", settings, h.Etcd.Status.DBQuota, h.Vitals.Process)
		}
	}
}
