package logs

import (
	"maps"
	"strings"
	"testing"
)

func TestRejectionsAreTheLastRefusalsOfCertificates(t *testing.T) {
	line := func(from, reason string) string {
		return `{"msg":"rejected connection on peer endpoint","remote-addr":"` + from + `","server-name":"","error":"` + reason + `"}` + "\n"
	}
	log := line("192.0.2.1:40001", "remote error: tls: bad certificate") +
		line("192.0.2.1:40002", "x509: certificate has expired") +
		line("[2001:db8::2]:40003", "x509: certificate signed by unknown authority") +
		// A test of the port hangs up before the handshake.
		line("192.0.2.3:40004", "EOF")
	want := map[string]string{
		"192.0.2.1":   "its etcd logs: x509: certificate has expired",
		"2001:db8::2": "its etcd logs: x509: certificate signed by unknown authority",
	}
	for name, text := range map[string]string{"etcd": log, "k0s": strings.ReplaceAll(log, `"`, `\"`)} {
		if got := Rejections(text); !maps.Equal(got, want) {
			t.Errorf("the log of %s gives %q", name, got)
		}
	}
}
