package probe

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

//go:embed settings.sh
var settingsScript string

var (
	// clusterWide are the flags of Kubernetes's control plane with which two controllers that differ give different answers.
	// Any other may name the host itself, or only tunes it.
	clusterWide = regexp.MustCompile(` --(encryption-provider-config.*|service-account-.*|api-audiences|oidc-.*|authentication-config|` +
		`authorization-(mode|config|policy-file)|(en|dis)able-admission-plugins|.*-config-file|audit-policy-file|token-auth-file|` +
		`anonymous-auth|allow-privileged|client-ca-file|root-ca-file|requestheader-.*|feature-gates|runtime-config|emulated-version|` +
		`service-cluster-ip-range|service-node-port-range|etcd-prefix|storage-media-type|cluster-(cidr|name|signing-.*)|` +
		`node-cidr-mask-size.*|allocate-node-cidrs|controllers|cloud-provider|leader-elect(-resource-.*)?|config)$`)
	unordered = regexp.MustCompile(`--(feature-gates|runtime-config|(en|dis)able-admission-plugins|controllers|disable-components)$`)
	namesFile = regexp.MustCompile(` --.*(file|config)$|\.repositories\[.*File$`)
	// ownContent are the files that may hold a credential or an endpoint of one host. Only their paths are compared.
	ownContent = regexp.MustCompile(`(webhook|tracing|egress-selector)-config-file$`)
	inPKI      = regexp.MustCompile(`/pki/((etcd/)?(ca|sa|front-proxy-ca)\.\w+)$`)
)

var (
	isSecretName = Memoize(func(setting string) bool { return redact.IsSecretName(setting[strings.LastIndexAny(setting, " .")+1:]) })
	looksSecret  = Memoize(func(value string) bool { return !path.IsAbs(value) && redact.Text(value) != value })
)

// IsClusterWide reports whether a setting that reads "PROGRAM --FLAG" must be the same on every controller.
func IsClusterWide(flag string) bool { return clusterWide.MatchString(flag) }

// Values are settings by name. They may hold secrets.
type Values map[string]string

// AddFlags adds a program's arguments. A value may follow its flag as a word of its own.
func (v Values) AddFlags(program string, words []string) {
	for i, word := range words {
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue {
			value = "true"
		}
		if !hasValue && i+1 < len(words) && words[i+1] != "" && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		if strings.HasPrefix(flag, "--") {
			v.AddFlag(program+" "+flag, value)
		}
	}
}

// AddFlag joins the values of a flag that is repeated.
func (v Values) AddFlag(name, value string) {
	if earlier, repeated := v[name]; repeated {
		value = earlier + "," + value
	}
	if unordered.MatchString(name) {
		value = strings.Join(slices.Sorted(strings.SplitSeq(strings.ReplaceAll(value, " ", ""), ",")), ",")
	}
	v[name] = value
}

// Settings are those of one controller, while they still hold secrets and paths.
type Settings struct {
	All []cluster.SharedSetting
	// OnHost, if set, turns the path in a setting into the host's. It returns none for a file of a container's image.
	OnHost func(setting, file string) string
}

// fileIn returns the file whose content counts in place of the value. The keys are compared by themselves.
func (s Settings) fileIn(setting cluster.SharedSetting, value string) string {
	switch {
	case setting.Own || !path.IsAbs(value) || inPKI.MatchString(value) || strings.Contains(value, "\n"):
		return ""
	case !namesFile.MatchString(setting.Name) || ownContent.MatchString(setting.Name):
		return ""
	case s.OnHost != nil:
		return s.OnHost(setting.Name, value)
	}
	return value
}

// Files lists the files whose content counts.
func (s Settings) Files() (files []string) {
	for _, setting := range s.All {
		for _, value := range []string{setting.Running, setting.OnDisk} {
			if file := s.fileIn(setting, value); file != "" {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Finish gives the host its settings. It has the host hash their files, and hides each value that may be a secret.
func (s Settings) Finish(ctx context.Context, session *script.Session, h *cluster.Host) {
	contents, ok := hashFiles(ctx, session, s.Files())
	if !ok {
		h.Shared.Running, h.Shared.OnDisk = false, false
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "its settings, since the files that they name could not be hashed")
		return
	}
	h.Shared.Settings = slices.Grow(h.Shared.Settings, len(s.All))
	for _, setting := range s.All {
		running, onDisk := s.fileIn(setting, setting.Running), s.fileIn(setting, setting.OnDisk)
		setting.Hidden = setting.Hidden || running+onDisk != "" || isSecretName(setting.Name) ||
			looksSecret(setting.Running) || looksSecret(setting.OnDisk)
		setting.Running = shown(setting.Running, setting.Hidden)
		setting.OnDisk = shown(setting.OnDisk, setting.Hidden)
		if onDisk != "" {
			setting.OnDisk = contents[onDisk].digest
		}
		if content := contents[running]; running != "" {
			setting.Running = content.digest
			if content.written.After(h.Vitals.Time.Add(-h.Shared.Age(setting.Name))) || content.digest == cluster.MissingFile {
				setting.Running = cluster.EarlierFile
			}
		}
		if setting.File = script.Printable(cmp.Or(onDisk, running)); setting.File != "" {
			setting.Pending = h.Shared.Running && h.Shared.OnDisk && setting.Running != setting.OnDisk
		}
		setting.Name = script.Printable(setting.Name)
		h.Shared.Settings = append(h.Shared.Settings, setting)
	}
}

func shown(value string, hidden bool) string {
	switch {
	case strings.Contains(value, "/pki/") && inPKI.MatchString(value):
		return "its own " + inPKI.FindStringSubmatch(value)[1]
	case hidden && value != "":
		return string(digestOf(value))
	}
	return cluster.Printable(value)
}

type content struct {
	digest  string
	written time.Time
}

func hashFiles(ctx context.Context, session *script.Session, files []string) (contents map[string]content, ok bool) {
	if len(files) == 0 {
		return nil, true
	}
	found, failure := session.Read(ctx, script.Job{
		Inputs: script.Inputs{"files": strings.Join(files, "\n")}, Privileged: settingsScript + "report_files",
	})
	contents = map[string]content{}
	for n, file := range files {
		hash := fmt.Sprint("hash-", n)
		if found[hash].Exit != 0 {
			return nil, false
		}
		contents[file] = content{digest: cluster.MissingFile}
		if seconds, _ := strconv.ParseInt(found.Fact(fmt.Sprint("written-", n)), 10, 64); found.Has(hash) {
			contents[file] = content{string(digestOf(found.Fact(hash))), time.Unix(seconds, 0)}
		}
	}
	return contents, failure == nil
}
