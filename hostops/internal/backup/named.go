package backup

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"

	"muster/hostops/internal/script"
)

// Named is a file that a controller's flags or configuration name.
type Named struct {
	// Setting says what names it, such as "spec.api --audit-policy-file". Two hosts may have one setting at different paths.
	Setting string `json:"setting"`
	Path    string `json:"path"`
	// Own is set if the file may differ from host to host, as a serving certificate does. Any other is the same on all controllers.
	Own bool `json:"-"`
	// Needed is set if a start fails without it. Any other path may be a folder, or a file that a program writes.
	Needed bool `json:"-"`
	// Found is the file that the host has, and Given is the one that is to replace it. Either may be nil.
	Found, Given *File `json:"-"`
}

// Content is the file that the host will have, or an empty file if it will have none.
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

// For returns the file that has the same setting as another controller's, or else the same path. It is nil if none has.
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
	parsed := ParseCertificate(certificate)
	isRemote := func(ip net.IP) bool { return !ip.IsLoopback() }
	return parsed != nil && slices.ContainsFunc(parsed.IPAddresses, isRemote) && parsed.VerifyHostname(address) != nil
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
