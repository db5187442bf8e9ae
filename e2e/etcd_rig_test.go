package e2e

import (
	"fmt"
	"regexp"
	"strings"

	"muster/internal/testbed"
)

// A plainCluster is etcd as a service of three machines that boot systemd.
type plainCluster struct {
	site
	hosts []*testbed.Machine
	// scheme is that of every URL, and settings is each host's file of variables.
	scheme, settings string
	// tls has the options of curl for a client.
	tls string
}

func (c *plainCluster) url(h *testbed.Machine, port int) string {
	return fmt.Sprintf("%s://%s:%d", c.scheme, h.Address, port)
}

// start has install lay each host out, with the variables that all layouts share.
func (c *plainCluster) start(install func(h *testbed.Machine, variables string)) *plainCluster {
	var peers, addresses []string
	for _, name := range []string{"etcd1", "etcd2", "etcd3"} {
		h := c.Machine(name)
		c.hosts = append(c.hosts, h)
		peers = append(peers, name+"="+c.url(h, 2380))
		addresses = append(addresses, h.Address)
	}
	c.Inventory(addresses...)
	for _, h := range c.hosts {
		install(h, fmt.Sprintf(`ETCD_INITIAL_CLUSTER="%s"
ETCD_INITIAL_ADVERTISE_PEER_URLS=%s
ETCD_LISTEN_PEER_URLS=%[2]s
ETCD_ADVERTISE_CLIENT_URLS=%[3]s
ETCD_LISTEN_CLIENT_URLS=%[3]s,%[4]s://127.0.0.1:2379
`, strings.Join(peers, ","), c.url(h, 2380), c.url(h, 2379), c.scheme))
		h.Sh("systemctl daemon-reload; systemctl enable etcd; systemctl start --no-block etcd")
	}
	return c
}

// newDebianEtcd copies the program and the unit of this machine's etcd-server package, and speaks plain HTTP.
func newDebianEtcd(s site) *plainCluster {
	s.Sh("cp /usr/bin/etcd /lib/systemd/system/etcd.service .")
	c := &plainCluster{site: s, scheme: "http", settings: "/etc/default/etcd"}
	return c.start(func(h *testbed.Machine, variables string) {
		h.Write(c.settings, variables)
		h.Sh(fmt.Sprintf(`useradd --system etcd; install -d -m 700 -o etcd /var/lib/etcd
			cp %s /usr/bin; cp %s /lib/systemd/system`, s.Path("etcd"), s.Path("etcd.service")))
	})
}

const kubesprayUnit = `[Service]
Type=notify
EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
`

const etcdPKI = "/etc/ssl/etcd/ssl"

// newKubesprayEtcd lays etcd 3.6 out as Kubespray does.
func newKubesprayEtcd(s site) *plainCluster {
	const newKey = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 400 "
	s.Sh("mkdir pki; " + newKey + "-subj /CN=etcd-ca -keyout pki/ca-key.pem -out pki/ca.pem 2>&1")
	c := &plainCluster{site: s, scheme: "https", settings: "/etc/etcd.env"}
	c.tls = fmt.Sprintf("--cacert %s/ca.pem --cert %[1]s/admin-etcd1.pem --key %[1]s/admin-etcd1-key.pem", etcdPKI)
	return c.start(func(h *testbed.Machine, variables string) {
		for _, name := range []string{"member-" + h.Name, "admin-" + h.Name} {
			s.Sh(fmt.Sprintf("cd pki; "+newKey+"-CA ca.pem -CAkey ca-key.pem -subj /CN=%s -keyout %[1]s-key.pem -out %[1]s.pem "+
				"-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,IP:%s 2>&1", name, h.Address))
		}
		for _, prefix := range []string{"ETCD_", "ETCD_PEER_"} {
			variables += fmt.Sprintf("%sTRUSTED_CA_FILE=%s/ca.pem\n%[1]sCERT_FILE=%[2]s/member-%[3]s.pem\n"+
				"%[1]sKEY_FILE=%[2]s/member-%[3]s-key.pem\n%[1]sCLIENT_CERT_AUTH=true\n", prefix, etcdPKI, h.Name)
		}
		h.Write(c.settings, variables+fmt.Sprintf("ETCD_NAME=%s\nETCD_DATA_DIR=/var/lib/etcd\n"+
			"ETCDCTL_CACERT=%s/ca.pem\nETCDCTL_CERT=%[2]s/admin-%[1]s.pem\nETCDCTL_KEY=%[2]s/admin-%[1]s-key.pem\n", h.Name, etcdPKI))
		h.Write("/etc/systemd/system/etcd.service", kubesprayUnit)
		h.Sh("ln -s " + testbed.Etcd36() + " /usr/local/bin/etcd")
		c.giveCertificates(h)
	})
}

func (c *plainCluster) giveCertificates(h *testbed.Machine) {
	h.Sh("mkdir -p " + etcdPKI + "; cp " + c.Path("pki") + "/* " + etcdPKI)
}

// call asks etcd directly, so that the test does not rely on muster's word. It is tried again while etcd finds its cluster unhealthy.
func (c *plainCluster) call(path, body string) (reply string) {
	c.t.Helper()
	c.Until(func() string {
		var err error
		if reply, err = c.hosts[0].Try(fmt.Sprintf("curl -fsS -m 10 %s %s/v3/%s -d '%s'", c.tls, c.url(c.hosts[0], 2379), path, body)); err != nil {
			return err.Error()
		}
		return ""
	})
	return reply
}

// fragment leaves some megabytes free in every member's database.
func (c *plainCluster) fragment() {
	c.t.Helper()
	for range 60 {
		c.call("kv/put", `{"key":"ZmlsbA==","value":"`+strings.Repeat("AAAA", 25_000)+`"}`)
	}
	revision := regexp.MustCompile(`"revision":"\d+"`).FindString(c.call("kv/deleterange", `{"key":"ZmlsbA=="}`))
	c.call("kv/compaction", `{"physical":true,`+revision+`}`)
	// Pages count as free only after a later write.
	c.Until(func() string {
		c.call("kv/put", `{"key":"ZmlsbA=="}`)
		for _, m := range c.audit().Members {
			if m.DBSizeInUse > m.DBSize/2 {
				return fmt.Sprintf("%+v", m)
			}
		}
		return ""
	})
}

func (c *plainCluster) expectMembers(want int) {
	c.t.Helper()
	if members := decodeMembers(c.t, c.call("cluster/member/list", "{}")); len(members) != want {
		c.t.Fatalf("the members are %+v, want %d", members, want)
	}
}

// runs gives systemd's name for the present run of etcd on each host.
func (c *plainCluster) runs() (ids []string) {
	for _, h := range c.hosts {
		ids = append(ids, h.Sh("systemctl show -P InvocationID etcd"))
	}
	return ids
}
