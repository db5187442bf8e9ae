package plain

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/script"
)

// A launch is the settings of one start of etcd.
type launch struct {
	// flags holds each setting under its flag's name, whether it came from a flag, a variable or a config file.
	flags map[string]string
	// arguments are the words of its command line.
	arguments  []string
	directory  string
	configFile string
	// file is where an operator would change a setting.
	file string
	// sources are the unit file and its EnvironmentFiles.
	sources []source
	// clients has the variables of etcdctl.
	clients map[string]string
}

// newLaunch follows etcd's precedence: a flag overrides its variable, and a config file replaces both.
func newLaunch(found script.Answers, arguments []string, environment map[string]string, directory string) launch {
	l := launch{flags: map[string]string{}, arguments: arguments, directory: path.Join("/", directory)}
	for name, value := range environment {
		if flag, ours := strings.CutPrefix(name, "ETCD_"); ours && value != "" {
			l.flags[strings.ReplaceAll(strings.ToLower(flag), "_", "-")] = value
		}
	}
	for i, word := range arguments {
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case !strings.HasPrefix(word, "-"):
		case hasValue:
			l.flags[name] = value
		case i+1 < len(arguments) && arguments[i+1] != "" && !strings.HasPrefix(arguments[i+1], "-"):
			l.flags[name] = arguments[i+1]
		default:
			l.flags[name] = "true"
		}
	}
	if l.configFile = l.path("config-file"); l.configFile != "" {
		l.flags = map[string]string{}
		for _, file := range reportedFiles(found, "config") {
			if file.path == l.configFile {
				l.flags = parseConfig(file.text)
			}
		}
	}
	return l
}

// parseConfig gives each key of a config file the name of its flag.
func parseConfig(text string) map[string]string {
	var config map[string]yaml.Node
	_ = yaml.Unmarshal([]byte(text), &config)
	flags := map[string]string{}
	for key, node := range config {
		prefix, nested := map[string]string{"client-transport-security": "", "peer-transport-security": "peer-"}[key]
		var security map[string]string
		if nested && node.Decode(&security) == nil {
			for name, value := range security {
				flags[prefix+name] = value
			}
		} else if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
			flags[key] = node.Value
		}
	}
	return flags
}

func (l launch) path(flag string) string { return l.absolute(l.flags[flag]) }

func (l launch) absolute(file string) string {
	if file == "" || path.IsAbs(file) {
		return file
	}
	return path.Join(l.directory, file)
}

func (l launch) name() string { return cmp.Or(l.flags["name"], "default") }

func (l launch) dataDir() string {
	return path.Clean(cmp.Or(l.path("data-dir"), l.absolute(l.name()+".etcd")))
}

func (l launch) walDir() string { return l.path("wal-dir") }

// isOn treats every value that is not clearly false as true, since YAML has more words for true than a flag has.
func (l launch) isOn(flag string) bool {
	return !slices.Contains([]string{"", "false", "f", "0", "no", "n", "off"}, strings.ToLower(l.flags[flag]))
}

func (l launch) forces() bool { return l.isOn("force-new-cluster") }

func variableOf(flag string) string {
	return "ETCD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fileWith names the file that sets a flag: as a variable, within one such as DAEMON_ARGS, or else on the unit's command line.
func (l launch) fileWith(flag string) string {
	for _, s := range slices.Backward(l.sources) {
		for name, value := range s.vars {
			if l.configFile == "" && (name == variableOf(flag) || strings.Contains(value, "-"+flag)) {
				return s.path
			}
		}
	}
	return cmp.Or(l.configFile, l.sources[0].path)
}

func (l launch) urls(flag string) (urls []*url.URL) {
	for text := range strings.SplitSeq(l.flags[flag], ",") {
		if u, err := url.Parse(strings.TrimSpace(text)); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
			urls = append(urls, &url.URL{Scheme: u.Scheme, Host: u.Host})
		}
	}
	return urls
}

func (l launch) peerAddress() string {
	if urls := l.urls("initial-advertise-peer-urls"); len(urls) > 0 {
		return urls[0].Hostname()
	}
	return ""
}

// endpoint picks a URL that can only lead to this host's etcd, and that its certificate is likely to name.
//
//	It listens on                        muster asks
//	https://10.0.0.1, https://127.0.0.1  https://127.0.0.1
//	http://0.0.0.0                       http://127.0.0.1
//	https://0.0.0.0                      https://, at the member's peer address, since it may advertise a load balancer
func (l launch) endpoint(flag string) string {
	urls := l.urls(flag)
	if len(urls) == 0 {
		return ""
	}
	isLoopback := func(u *url.URL) bool { return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() }
	u := urls[max(0, slices.IndexFunc(urls, isLoopback))]
	if u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified() {
		host := "127.0.0.1"
		if u.Scheme == "https" {
			host = cmp.Or(l.peerAddress(), host)
		}
		u.Host = net.JoinHostPort(host, u.Port())
	}
	return u.String()
}

// client picks a certificate that etcd's client port accepts. It prefers, in this order:
//
//   - etcdctl's, which is meant for that port;
//   - the peer certificate, if both ports trust the same CA;
//   - the server certificate, which etcd's own gRPC gateway presents as a client.
func (l launch) client() (cert, key string) {
	switch etcdctl := cmp.Or(l.clients["ETCDCTL_CERT"], l.clients["ETCDCTL_CERT_FILE"]); {
	case etcdctl != "":
		return etcdctl, cmp.Or(l.clients["ETCDCTL_KEY"], l.clients["ETCDCTL_KEY_FILE"])
	case l.path("trusted-ca-file") == "":
		return "", ""
	case l.path("peer-cert-file") != "" && l.path("peer-trusted-ca-file") == l.path("trusted-ca-file"):
		return l.path("peer-cert-file"), l.path("peer-key-file")
	}
	return l.path("cert-file"), l.path("key-file")
}

// inputs returns the variables for probe.sh. For the zero launch the paths and URLs are empty, so the probe does not call etcd.
func (l launch) inputs() script.Inputs {
	var dir, grpc, ca, cert, key string
	if l.flags != nil {
		dir = l.dataDir()
		grpc = cmp.Or(l.endpoint("listen-client-urls"), "http://localhost:2379")
	}
	if strings.HasPrefix(grpc, "https:") {
		ca = cmp.Or(l.path("trusted-ca-file"), l.clients["ETCDCTL_CACERT"], l.clients["ETCDCTL_CA_FILE"])
		cert, key = l.client()
		if l.isOn("auto-tls") && l.path("cert-file") == "" {
			ca = dir + "/fixtures/client/cert.pem"
		}
	}
	files := []string{ca, cert, l.path("cert-file"), l.path("peer-cert-file"), l.path("peer-trusted-ca-file")}
	return script.Inputs{
		"plain_properties": unitProperties, "plain_config_files": "",
		"plain_dir": dir, "plain_wal_dir": l.walDir(),
		"plain_endpoint": cmp.Or(l.endpoint("listen-client-http-urls"), grpc), "plain_grpc_endpoint": grpc,
		"plain_ca_file": ca, "plain_cert_file": cert, "plain_key_file": key,
		"plain_server_cert": l.path("cert-file"), "plain_peer_cert": l.path("peer-cert-file"),
		"plain_certificates": strings.Join(slices.Compact(slices.Sorted(slices.Values(files))), "\n"),
	}
}
