package backup

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/script"
)

// Named is a file that a controller's flags or configuration name.
type Named struct {
	// Setting says what names it, such as "spec.api --audit-policy-file". Two hosts may have one setting at different paths.
	Setting string `json:"setting"`
	Path    string `json:"path"`
	// Own is set if each host may have its own, as of a serving certificate. Any other is the same on all controllers.
	Own bool `json:"-"`
	// Needed is set if a start fails without it. Any other path may be a folder, or a file that a program writes.
	Needed bool `json:"-"`
	// Found is the host's file, and Given is one that it is to get in place of that. Either may be nil.
	Found, Given *File `json:"-"`
}

// Content is the file that the host will have. It is empty if that is none.
func (n *Named) Content() *File { return cmp.Or(n.Given, n.Found, &File{}) }

// IsLacking reports whether a start would fail for want of the file.
func (n *Named) IsLacking() bool { return n.Needed && n.Given == nil && n.Found == nil }

// HoldsKeys reports whether this is the API server's configuration for encryption at rest.
func (n *Named) HoldsKeys() bool { return strings.HasSuffix(n.Setting, "--encryption-provider-config") }

// String names the file and its setting, safe to print.
func (n *Named) String() string { return script.Printable(fmt.Sprintf("%s (%s)", n.Path, n.Setting)) }

// NamedFiles are those of one controller.
type NamedFiles []*Named

// First returns the first that fits, or nil.
func (all NamedFiles) First(fits func(*Named) bool) *Named {
	if i := slices.IndexFunc(all, fits); i >= 0 {
		return all[i]
	}
	return nil
}

// For returns this controller's file for another controller's, or nil.
func (all NamedFiles) For(other *Named) *File {
	same := func(n *Named) bool { return n.Setting == other.Setting && n.Found != nil }
	atSamePath := func(n *Named) bool { return n.Path == other.Path && n.Found != nil }
	return cmp.Or(all.First(same), all.First(atSamePath), &Named{}).Found
}

// ForHostAt is [NamedFiles.For], for a host with that address. It withholds a program's own certificates and keys
// if one of them names other addresses only, since the host would start with them and then fail every handshake.
func (all NamedFiles) ForHostAt(address string, other *Named) *File {
	program, _, _ := strings.Cut(other.Setting, " ")
	ofAnother := func(n *Named) bool {
		return strings.HasPrefix(n.Setting, program+" ") && ofOneHost.MatchString(n.Setting) && namesOnlyOthers(n.Content().Data, address)
	}
	if ofOneHost.MatchString(other.Setting) && all.First(ofAnother) != nil {
		return nil
	}
	return all.For(other)
}

func namesOnlyOthers(certificate []byte, address string) bool {
	block, _ := pem.Decode(certificate)
	if block == nil {
		return false
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	isRemote := func(ip net.IP) bool { return !ip.IsLoopback() }
	return err == nil && slices.ContainsFunc(parsed.IPAddresses, isRemote) && parsed.VerifyHostname(address) != nil
}

// Lacking describes the files for want of which a start would fail.
func (all NamedFiles) Lacking() (lacking []string) {
	for _, n := range all {
		if n.IsLacking() {
			lacking = append(lacking, n.String())
		}
	}
	return lacking
}

var (
	// AbsolutePath finds a path in a flag or a setting. Its first group is what comes before the path.
	AbsolutePath = regexp.MustCompile(`(^|[=\s,"'])(/[^/\s,:"'][^\s,:"']*)`)
	flagName     = regexp.MustCompile(`--[\w-]+`)

	notAnInput = regexp.MustCompile(`log-(path|file|outputs)$|-dir$|-socket$|^--(config|token-file)$`)
	anInput    = regexp.MustCompile(`(?i)(file|config|cert|key|certificate|authority)$`)
	ofKubelet  = regexp.MustCompile(`kubelet-extra-args|workerProfiles`)
	ofOneHost  = regexp.MustCompile(`spec\.storage|controlPlaneLoadBalancing|--tls-|--cloud-config`)
	// Packages keep the system's own files, and the kernel makes up the rest.
	ofTheSystem = regexp.MustCompile(`^/(etc/ssl/certs|etc/pki/tls/certs|etc/pki/ca-trust|usr)/`)
	ofTheKernel = regexp.MustCompile(`^/(proc|sys|dev)/`)
)

// Add adds the paths in the value of a setting.
func (all *NamedFiles) Add(setting, value string) {
	for _, match := range AbsolutePath.FindAllStringSubmatch(value, -1) {
		file := path.Clean(match[2])
		if notAnInput.MatchString(setting) || ofTheKernel.MatchString(file) {
			continue
		}
		kubelet := ofKubelet.MatchString(setting)
		all.add(Named{
			Setting: setting, Path: file, Needed: anInput.MatchString(setting) && !kubelet,
			Own: kubelet || ofOneHost.MatchString(setting) || ofTheSystem.MatchString(file),
		})
	}
}

// add numbers the second and later files of one setting.
func (all *NamedFiles) add(n Named) {
	setting := n.Setting
	for i := 2; all.First(func(other *Named) bool { return other.Setting == n.Setting }) != nil; i++ {
		n.Setting = fmt.Sprintf("%s #%d", setting, i)
	}
	*all = append(*all, &n)
}

// AddFlags adds the paths in a program's arguments. A value may follow its flag as a word of its own.
func (all *NamedFiles) AddFlags(program string, arguments []string) {
	flag := ""
	for _, word := range strings.Fields(strings.Join(arguments, " ")) {
		if names := flagName.FindAllString(strings.Split(word, "/")[0], -1); len(names) > 0 {
			flag = names[len(names)-1]
		}
		all.Add(strings.TrimSpace(program+" "+flag), word)
	}
}

// A Reading says how [NamedFiles.Read] treats a host.
type Reading struct {
	// Give, if set, returns the file that the host is to get, or nil. It is called once Found is known.
	Give func(*Named) *File
	// OnHost, if set, turns a path within a container into the host's.
	OnHost func(string) string
}

// deepestReference allows for an admission configuration that names a plugin's, which names a kubeconfig, which names a key.
const deepestReference = 4

// Read fetches the files from a host, and also those that they name in turn.
func (all NamedFiles) Read(ctx context.Context, session *script.Session, how Reading) (NamedFiles, error) {
	onHost := func(file string) string { return file }
	if how.OnHost != nil {
		onHost = how.OnHost
	}
	for read, depth := 0, 1; read < len(all); depth++ {
		fresh := all[read:]
		read = len(all)
		var wanted Selection
		for _, n := range fresh {
			wanted.Files = append(wanted.Files, onHost(n.Path))
		}
		files, err := Fetch(ctx, session, wanted)
		if err != nil {
			return nil, err
		}
		for _, n := range fresh {
			written := n.Path
			n.Path = onHost(written)
			if n.Found = files[n.Path]; how.Give != nil {
				n.Given = how.Give(n)
			}
			if depth < deepestReference {
				all.addReferences(n, path.Dir(written))
			}
		}
	}
	return all, nil
}

var namesAFile = regexp.MustCompile(`(?i)(file|path|certificate-authority|client-certificate|client-key)$`)

// addReferences takes a relative path from the file's own folder, as kubeconfigs and admission configurations do.
func (all *NamedFiles) addReferences(n *Named, folder string) {
	var document yaml.Node
	if yaml.Unmarshal(n.Content().Data, &document) != nil {
		return
	}
	EachScalar(&document, "", func(at string, node *yaml.Node) {
		file := path.Clean(node.Value)
		if !path.IsAbs(file) {
			file = path.Join(folder, file)
		}
		if namesAFile.MatchString(at) && !strings.Contains(file, "\n") && !ofTheKernel.MatchString(file) {
			all.add(Named{Setting: n.Setting + " > " + at, Path: file, Own: n.Own || ofTheSystem.MatchString(file)})
		}
	})
}

// EachScalar visits the values of a YAML tree, each with a path such as spec.api.sans[0].
func EachScalar(node *yaml.Node, at string, visit func(at string, node *yaml.Node)) {
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.DocumentNode:
			EachScalar(child, at, visit)
		case node.Kind == yaml.SequenceNode:
			EachScalar(child, fmt.Sprintf("%s[%d]", at, i), visit)
		case i%2 == 1:
			EachScalar(child, strings.TrimPrefix(at+"."+node.Content[i-1].Value, "."), visit)
		}
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		visit(at, node)
	}
}
