package k0s

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

// config is an allow-list for k0s's configuration.
// The original holds passwords, and is never kept or logged.
type config struct {
	Spec struct {
		API struct {
			Address     string `json:"address" yaml:"address"`
			External    string `json:"externalAddress" yaml:"externalAddress"`
			JoinPort    int    `json:"k0sApiPort" yaml:"k0sApiPort"`
			programArgs `yaml:",inline"`
		} `json:"api" yaml:"api"`
		ControllerManager programArgs `json:"-" yaml:"controllerManager"`
		Scheduler         programArgs `json:"-" yaml:"scheduler"`
		Storage           struct {
			Type string `json:"type" yaml:"type"`
			// DataSource may have a password in it.
			Kine struct {
				DataSource string `json:"-" yaml:"dataSource"`
			} `json:"-" yaml:"kine"`
			Etcd struct {
				PeerAddress string `json:"peerAddress" yaml:"peerAddress"`
				External    struct {
					Endpoints []string `json:"endpoints" yaml:"endpoints"`
					CAFile    string   `json:"caFile" yaml:"caFile"`
					CertFile  string   `json:"clientCertFile" yaml:"clientCertFile"`
					KeyFile   string   `json:"clientKeyFile" yaml:"clientKeyFile"`
				} `json:"externalCluster" yaml:"externalCluster"`
				programArgs `yaml:",inline"`
			} `json:"etcd" yaml:"etcd"`
		} `json:"storage" yaml:"storage"`
		Network struct {
			Proxy     programArgs `json:"-" yaml:"kubeProxy"`
			Balancing struct {
				Keepalived struct {
					Instances []struct {
						VirtualIPs []string `json:"virtualIPs" yaml:"virtualIPs"`
					} `json:"vrrpInstances" yaml:"vrrpInstances"`
				} `json:"keepalived" yaml:"keepalived"`
			} `json:"controlPlaneLoadBalancing" yaml:"controlPlaneLoadBalancing"`
		} `json:"network" yaml:"network"`
		Profiles     []workerProfile `json:"-" yaml:"workerProfiles"`
		FeatureGates []struct {
			Name    string `yaml:"name"`
			Enabled bool   `yaml:"enabled"`
		} `json:"-" yaml:"featureGates"`
	} `json:"spec" yaml:"spec"`
	// hasStorage is set if the file has spec.storage, even with nothing in it.
	hasStorage bool
}

// configOnDisk leaves whatever it cannot read empty, which means unknown.
func configOnDisk(found script.Answers) config {
	out, _ := found.Output("config")
	return parseConfig(out)
}

func parseConfig(text []byte) (parsed config) {
	var keys struct {
		Spec struct {
			Storage *struct{} `yaml:"storage"`
		} `yaml:"spec"`
	}
	var document yaml.Node
	if yaml.Unmarshal(text, &document) == nil {
		_, _ = document.Decode(&parsed), document.Decode(&keys)
	}
	parsed.hasStorage = keys.Spec.Storage != nil
	return parsed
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
func (c config) etcdFlag(name string) string {
	etcd := c.Spec.Storage.Etcd
	return cmp.Or(flagValue(etcd.RawArgs, "--"+name), etcd.ExtraArgs[name])
}

func (c config) memberName() string { return c.etcdFlag("name") }

func (c config) forcesNewCluster() bool {
	etcd := c.Spec.Storage.Etcd
	forced, _ := strconv.ParseBool(etcd.ExtraArgs["force-new-cluster"])
	return forced || switchedOn(etcd.RawArgs, "--force-new-cluster")
}

// etcdFolders are where the configuration moves etcd's files to, if it does.
type etcdFolders struct{ data, wal string }

func (c config) etcdFolders() etcdFolders {
	return etcdFolders{c.etcdFlag("data-dir"), c.etcdFlag("wal-dir")}
}

// storage follows k0s, where --single means kine only as long as the file has no spec.storage at all.
func (c config) storage(single bool) cluster.Storage {
	s := c.Spec.Storage
	switch {
	case s.Type == "kine" || s.Type == "" && !c.hasStorage && single:
		return cluster.Kine
	case len(s.Etcd.External.Endpoints) > 0:
		return cluster.ExternalEtcd
	}
	return cluster.ManagedEtcd
}

func (c config) externalEtcd() *cluster.EtcdClient {
	external := c.Spec.Storage.Etcd.External
	if len(external.Endpoints) == 0 {
		return nil
	}
	client := &cluster.EtcdClient{
		CAFile: script.Printable(external.CAFile), CertFile: script.Printable(external.CertFile), KeyFile: script.Printable(external.KeyFile),
	}
	for _, endpoint := range external.Endpoints {
		client.Endpoints = append(client.Endpoints, script.Printable(endpoint))
	}
	return client
}

// missedByValidation is what `k0s config validate` of that version lets pass, though k0s then exits on it.
func (c config) missedByValidation(version string) string {
	early := strings.HasPrefix(version, "v1.30.") || strings.HasPrefix(version, "v1.31.")
	if kind := c.Spec.Storage.Type; early && kind != "" && kind != "etcd" && kind != "kine" {
		return script.Printable("invalid storage type: " + kind)
	}
	return ""
}

func (c config) floating() []string {
	var addresses []string
	for _, instance := range c.Spec.Network.Balancing.Keepalived.Instances {
		for _, cidr := range instance.VirtualIPs {
			address, _, _ := strings.Cut(cidr, "/")
			addresses = append(addresses, script.Printable(address))
		}
	}
	return addresses
}

func (c config) externalPort() bool {
	_, _, err := net.SplitHostPort(c.Spec.API.External)
	return err == nil
}

func (c config) joinURL() string {
	api := c.Spec.API
	address := cmp.Or(api.External, api.Address)
	switch {
	case address == "":
		return ""
	case c.externalPort():
		return "https://" + address
	default:
		return "https://" + net.JoinHostPort(address, strconv.Itoa(cmp.Or(api.JoinPort, 9443)))
	}
}

// readValidation calls a file invalid only if k0s says so. Any other failure is
// the check's own, and says nothing about the file.
func readValidation(found script.Answers) cluster.ConfigCheck {
	a, ran := found["validation"]
	if !ran {
		return cluster.ConfigCheck{}
	}
	check := cluster.ConfigCheck{File: found.Fact("config-file")}
	_, verdict, said := strings.Cut(string(a.Stderr), "Error: ")
	switch {
	case a.Exit == 0:
	case a.Exit == 1 && said:
		check.Invalid = true
		check.Problem = logs.Quote(strings.ReplaceAll(strings.TrimSpace(verdict), "\n", "; "))
	default:
		check.Problem = a.Complaint()
	}
	return check
}

// validate returns k0s's verdict on a configuration that is not on the host yet, or nothing if k0s accepts it.
func validate(ctx context.Context, session *script.Session, binary, text string, secrets []string) (string, error) {
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"limit": strconv.Itoa(4 * session.Dialer.CommandSeconds()), "input": text},
		Commands:   script.Commands{"run_validate": {binary, "config", "validate", "--config", "/dev/stdin"}},
		Privileged: "ask validation run_validate",
	})
	if failure != nil {
		return "", errors.New("the new configuration could not be validated: " + string(failure.Cause))
	}
	return redact.Text(readValidation(found).Problem, secrets...), nil
}
