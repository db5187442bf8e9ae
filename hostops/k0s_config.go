package hostops

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"muster/cluster"
)

// k0sConfig is an allow-list. The original holds passwords, and is never kept or logged.
type k0sConfig struct {
	Spec struct {
		API struct {
			Address  string `json:"address" yaml:"address"`
			External string `json:"externalAddress" yaml:"externalAddress"`
			JoinPort int    `json:"k0sApiPort" yaml:"k0sApiPort"`
		} `json:"api" yaml:"api"`
		Storage struct {
			Type string `json:"type" yaml:"type"`
			Etcd struct {
				PeerAddress string `json:"peerAddress" yaml:"peerAddress"`
				External    struct {
					Endpoints []string `json:"endpoints" yaml:"endpoints"`
				} `json:"externalCluster" yaml:"externalCluster"`
				ExtraArgs struct {
					Name    string `json:"name" yaml:"name"`
					DataDir string `json:"data-dir" yaml:"data-dir"`
					WALDir  string `json:"wal-dir" yaml:"wal-dir"`
				} `json:"extraArgs" yaml:"extraArgs"`
				RawArgs []string `json:"rawArgs" yaml:"rawArgs"`
			} `json:"etcd" yaml:"etcd"`
		} `json:"storage" yaml:"storage"`
		Network struct {
			Balancing struct {
				Keepalived struct {
					Instances []struct {
						VirtualIPs []string `json:"virtualIPs" yaml:"virtualIPs"`
					} `json:"vrrpInstances" yaml:"vrrpInstances"`
				} `json:"keepalived" yaml:"keepalived"`
			} `json:"controlPlaneLoadBalancing" yaml:"controlPlaneLoadBalancing"`
		} `json:"network" yaml:"network"`
	} `json:"spec" yaml:"spec"`
}

// configOnDisk leaves empty, which is "unknown", whatever it cannot read.
func configOnDisk(found answers) (config k0sConfig) {
	if out, ok := found.output("config"); ok {
		_ = yaml.Unmarshal(out, &config)
	}
	return config
}

// flagValue returns the last value of a flag, written with = or as the next word.
func flagValue(words []string, name string) (value string) {
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, name+"="); ok {
			value = rest
		} else if word == name && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value
}

// etcdFlag prefers rawArgs to extraArgs, since k0s puts them last on etcd's command line.
func (c k0sConfig) etcdFlag(name, extra string) string {
	return cmp.Or(flagValue(c.Spec.Storage.Etcd.RawArgs, name), extra)
}

func (c k0sConfig) memberName() string {
	return c.etcdFlag("--name", c.Spec.Storage.Etcd.ExtraArgs.Name)
}

// etcdFolders are where the configuration moves etcd's files to, if it does.
type etcdFolders struct{ data, wal string }

func (c k0sConfig) etcdFolders() etcdFolders {
	extra := c.Spec.Storage.Etcd.ExtraArgs
	return etcdFolders{c.etcdFlag("--data-dir", extra.DataDir), c.etcdFlag("--wal-dir", extra.WALDir)}
}

func (c k0sConfig) storage(single bool) cluster.Storage {
	switch s := c.Spec.Storage; {
	case s.Type == "kine" || s.Type == "" && single:
		return cluster.Kine
	case len(s.Etcd.External.Endpoints) > 0:
		return cluster.ExternalEtcd
	}
	return cluster.ManagedEtcd
}

func (c k0sConfig) floating() []string {
	var addresses []string
	for _, instance := range c.Spec.Network.Balancing.Keepalived.Instances {
		for _, cidr := range instance.VirtualIPs {
			address, _, _ := strings.Cut(cidr, "/")
			addresses = append(addresses, printable(address))
		}
	}
	return addresses
}

func (c k0sConfig) externalPort() bool {
	_, _, err := net.SplitHostPort(c.Spec.API.External)
	return err == nil
}

func (c k0sConfig) joinURL() string {
	api := c.Spec.API
	switch address := cmp.Or(api.External, api.Address); {
	case address == "":
		return ""
	case c.externalPort():
		return "https://" + address
	default:
		return "https://" + net.JoinHostPort(address, strconv.Itoa(cmp.Or(api.JoinPort, 9443)))
	}
}

// credentials is the login in a URL, such as a kine data source that an error quotes.
var credentials = regexp.MustCompile(`://\S*@`)

// readValidation takes k0s's own error for a verdict, and any other failure for none.
func readValidation(found answers) cluster.ConfigCheck {
	a, ran := found["validation"]
	if !ran {
		return cluster.ConfigCheck{}
	}
	check := cluster.ConfigCheck{File: found.line("config-file", 0)}
	_, verdict, said := strings.Cut(string(a.stderr), "Error: ")
	switch {
	case a.exit == 0:
	case a.exit == 1 && said:
		verdict = strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(verdict), "\n", "; ")), " ")
		check.Invalid = true
		check.Problem = printable(credentials.ReplaceAllString(verdict, "://...@"))
	default:
		check.Problem = a.complaint()
	}
	return check
}
