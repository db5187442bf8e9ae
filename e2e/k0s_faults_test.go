package e2e

import (
	"fmt"
	"strings"

	"muster/internal/plan"
)

// redate signs a certificate again, with dates as GNU date reads them.
func redate(h interface{ Sh(string) string }, pki, leaf, ca, from, until string) {
	h.Sh(fmt.Sprintf(`cd %s; t=$(mktemp -d); : >$t/db
		printf '%%s\n' '[ca]' default_ca=d '[d]' database=$t/db new_certs_dir=$t serial=$t/serial rand_serial=yes default_md=sha256 \
			policy=p copy_extensions=copy '[p]' organizationName=optional commonName=supplied >$t/cnf
		openssl x509 -in %[2]s.crt -x509toreq -signkey %[2]s.key -copy_extensions copy -ext subjectAltName,keyUsage,extendedKeyUsage -out $t/csr
		openssl ca -batch -notext -config $t/cnf -cert %[3]s.crt -keyfile %[3]s.key -in $t/csr -out $t/new \
			-startdate $(date -ud '%[4]s' +%%y%%m%%d%%H%%M%%SZ) -enddate $(date -ud '%[5]s' +%%y%%m%%d%%H%%M%%SZ)
		cat $t/new >%[2]s.crt`, pki, leaf, ca, from, until))
}

func (h *controller) redateEtcd(from, until string) {
	for _, leaf := range []string{"etcd/server", "etcd/peer", "apiserver-etcd-client"} {
		redate(h, h.dataDir+"/pki", leaf, "etcd/ca", from, until)
	}
}

func (c *k0sCluster) redateAll(from, until string) {
	for _, h := range c.hosts {
		h.redateEtcd(from, until)
		redate(h, h.dataDir+"/pki", "server", "ca", from, until)
	}
}

// setEtcdFlags writes extraArgs, in YAML, for the next start.
func (h *controller) setEtcdFlags(flags string) {
	h.configure(h.Address)
	h.Sh("sed -i 's|peerAddress|extraArgs: {" + flags + "}, peerAddress|' /etc/k0s/k0s.yaml")
}

// fill writes one key again and again, until etcd declines.
func (h *controller) fill(times, bytes int) {
	put := strings.Replace(h.etcdCommand("/v3/kv/put", "BODY"), "'BODY'", "@/tmp/put.json", 1)
	h.Sh(fmt.Sprintf(`printf '{"key":"L2ZpbGw=","value":"%%s"}' "$(head -c %d /dev/urandom | base64 -w0)" >/tmp/put.json
		for i in $(seq %d); do %s >/dev/null || break; done`, bytes, times, put))
}

// restartAll lets no controller wait for the others' stop.
func (c *k0sCluster) restartAll() {
	for _, h := range c.hosts {
		h.crash()
	}
	for _, h := range c.hosts {
		h.Sh("systemctl daemon-reload; systemctl start k0scontroller")
	}
}

// blames waits until the first finding has that code, and all the phrases in its message.
func (s site) blames(code plan.Code, phrases ...string) {
	s.t.Helper()
	var first plan.Finding
	s.Until(func() string {
		d := s.audit()
		if len(d.Findings) == 0 {
			return fmt.Sprintf("want %s, found nothing, with the gaps %q", code, d.Gaps)
		}
		first = d.Findings[0]
		for _, phrase := range append(phrases, "") {
			if first.Code != code || !strings.Contains(first.Message, phrase) {
				return fmt.Sprintf("want %s with %q first, found %+v", code, phrase, d.Findings)
			}
		}
		return ""
	})
	s.t.Logf("%s: %s", first.Code, first.Message)
}

// next returns what the audit's table says to do, on one line.
func (s site) next() string {
	s.t.Helper()
	table := s.Muster("audit", "--settle", "2s").String()
	_, rest, found := strings.Cut(table, "Next: ")
	if !found {
		s.t.Fatalf("there is nothing to do next in:\n%s", table)
	}
	text, _, _ := strings.Cut(rest, "\n\n")
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\\\n", "")), " ")
}

// followsNext pastes the audit's command, which must be that play, and wants the cluster well afterwards.
func (s site) followsNext(play plan.Play) {
	s.t.Helper()
	words := strings.Fields(s.next())
	if len(words) < 3 || words[0] != "muster" || words[2] != string(play) {
		s.t.Fatalf("the audit advises %q", words)
	}
	s.Expect(0, append(words[1:], "--yes")...)
	s.finds()
}

func (s site) advises(phrase string) {
	s.t.Helper()
	if next := s.next(); !strings.Contains(next, phrase) {
		s.t.Errorf("the audit advises %q, without %q", next, phrase)
	}
}
