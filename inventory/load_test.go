package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// TestFiles reads testdata/cases/*.txt. A case is `load`, with path=, group=, env=, user= and key=
// arguments, over a file called f or an archive of "-- name --" files.
func TestFiles(t *testing.T) {
	datadriven.Walk(t, "testdata/cases", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			dir := t.TempDir()
			archive := txtar.Parse([]byte(d.Input + "\n"))
			files := slices.Concat(archive.Files, []txtar.File{{Name: "f", Data: archive.Comment}})
			windows := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
			for _, f := range files {
				write(t, filepath.Join(dir, f.Name), string(f.Data))
			}
			var paths []string
			options := Options{Env: []string{}}
			for _, arg := range d.CmdArgs {
				switch arg.Key {
				case "path":
					paths = append(paths, filepath.Join(dir, arg.Vals[0]))
				case "group":
					options.Groups = arg.Vals
				case "user":
					options.User = arg.Vals[0]
				case "key":
					options.IdentityFile = arg.Vals[0]
				case "env":
					options.Env = arg.Vals
				}
			}
			if len(paths) == 0 {
				paths = []string{filepath.Join(dir, "f")}
			}
			want := describe(Load(paths, options))
			if !strings.HasPrefix(want, "error") {
				for _, f := range files {
					saved, _ := windows.NewEncoder().String(strings.ReplaceAll(string(f.Data), "\n", "\r\n"))
					write(t, filepath.Join(dir, f.Name), saved)
				}
				if got := describe(Load(paths, options)); got != want {
					t.Errorf("%s: as PowerShell saves them, the files give\n%s", d.Pos, got)
				}
			}
			return strings.ReplaceAll(want, dir+"/", "")
		})
	})
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		tb.Fatal(err)
	}
}

func describe(fleet *Fleet, err error) string {
	if err != nil {
		return "error: " + strings.ReplaceAll(err.Error(), "\n", "\nerror: ")
	}
	var lines []string
	for _, c := range fleet.Clusters {
		lines = append(lines, c.Name+settings(map[string]string{
			"labels": pairs(c.Labels), "distribution": c.Distribution, "mke3": flag(c.MKE3), "allowOutage": flag(c.AllowOutage),
		}))
		for _, h := range c.Hosts {
			lines = append(lines, "  "+describeConnection(h.Connection)+settings(map[string]string{
				"labels": pairs(h.Labels), "dataDir": h.DataDir, "binary": h.Binary, "private": h.PrivateAddress,
				"reset": flag(h.Reset), "maybeWorker": flag(h.MaybeWorker),
			}))
		}
		for _, w := range c.Workers {
			if w.Mistake != nil {
				lines = append(lines, "  unusable worker: "+w.Mistake.Error())
			} else {
				lines = append(lines, "  worker "+describeConnection(w.Connection))
			}
		}
	}
	for _, p := range fleet.Plays {
		lines = append(lines, fmt.Sprintf("play %s %v %q %s", p.Play, p.Clusters, p.Labels, p.Member))
	}
	for _, rule := range fleet.Ignores {
		lines = append(lines, fmt.Sprintf("ignore %s %v until %s: %s", rule.Code,
			rule.Clusters, rule.Until.Format("2006-01-02"), rule.Reason))
	}
	for _, warning := range fleet.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	for _, path := range fleet.PassedOver {
		lines = append(lines, "passed over: "+path)
	}
	return strings.Join(lines, "\n")
}

func describeConnection(c Connection) string {
	text := fmt.Sprintf("%s %s@%s", c.Transport, cmp.Or(c.User, "-"), c.ID()) +
		settings(map[string]string{
			"key": c.KeyPath, "config": c.ConfigPath, "options": pairs(c.Options),
			"needsProxy": flag(c.NeedsProxy), "hostKey": c.HostKey,
		})
	if c.Bastion != nil {
		text += " via (" + describeConnection(*c.Bastion) + ")"
	}
	return text
}

func flag(set bool) string { return map[bool]string{true: "yes"}[set] }

func pairs(m map[string]string) string {
	return strings.ReplaceAll(strings.TrimSpace(settings(m)), " ", ",")
}

func settings(m map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if m[key] != "" {
			text.WriteString(" " + key + "=" + m[key])
		}
	}
	return text.String()
}

func loadText(text string) (*Fleet, error) {
	return Load([]string{"-"}, Options{Stdin: strings.NewReader(text), Env: []string{}})
}

const (
	nativeHead = "apiVersion: muster/v1\nkind: Fleet\n"
	k0sctlHead = "apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nspec:\n  hosts:\n"
)

var samples = []string{
	nativeHead + "# Zürich\nclusters:\n  - name: edge\n    hosts:\n      - ops@192.0.2.1:2222\n      - ssh: {address: '2001:db8::1'}\n",
	k0sctlHead + "  # Zürich\n  - role: controller\n    ssh: &a\n      address: 192.0.2.1\n      port: ${PORT:-2222}\n",
	"# Zürich\n[masters]\ncp[1:2] ansible_port=2222\n\n[masters:vars]\nansible_user=ops\n",
	"all:\n  children:\n    masters:\n      hosts:\n        cp1: {ansible_host: 192.0.2.1}\n",
	"hosts:\n  - address: 192.0.2.1\n    port: 2222\n",
	"# Zürich\nops@cp[1:2]:2222\n2001:db8::1\n",
	`{"_meta": {"hostvars": {"a": {"ansible_port": 2222}}},` + "\n" + `"etcd": {"hosts": ["a"]}, "all": {"children": ["etcd"]}}` + "\n",
	"kind: KubeOneCluster\ncontrolPlane:\n  hosts:\n  - {privateAddress: 192.0.2.1, bastion: gate, sshUsername: ops}\n",
	`{"kubeone_hosts": {"value": {"control_plane":` + "\n" + `{"public_address": ["a"], "bastion": "gate", "ssh_port": 22}}}}` + "\n",
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	encode := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"byte order mark":    encode(unicode.UTF8BOM),
		"UTF-16":             encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16, big-endian": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Windows-1252":       encode(charmap.Windows1252),
		"CRLF":               strings.NewReplacer("\n", "\r\n").Replace,
		"trailing spaces":    strings.NewReplacer("\n", "  \n").Replace,
		"no last newline":    strings.TrimSpace,
	} {
		for _, sample := range samples {
			want, got := describe(loadText(sample)), describe(loadText(save(sample)))
			if got != want || strings.HasPrefix(want, "error") {
				t.Errorf("%s gives\n%s\nand not\n%s", name, got, want)
			}
		}
	}
}

func TestAStrayByteIsHarmlessOnlyInAComment(t *testing.T) {
	const (
		fleet   = nativeHead + "clusters:\n"
		refused = "this line is not UTF-8 text; save it as UTF-8"
	)
	withoutMark := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for _, c := range []struct {
		name, text, want string
	}{
		{"f.yaml", fleet + "- {name: Bob's, hosts: [a]} # Z\xfcrich's\n", "Bob's"},
		{"f.ini", "; Z\xfcrich\n[etcd] ; Z\xfcrich\nnode-1 # Z\xfcrich\n", "node-1"},
		{"f.yaml", fleet + "- {name: Z\xfcrich, hosts: [a]}\n", "f.yaml:4: " + refused},
		{"f.yaml", fleet + "- {name: 'Hall #2, Z\xfcrich', hosts: [a]}\n", "f.yaml:4: " + refused},
		{"f.ini", "[etcd]\nnode-1 site=Z\xfcrich\n", "f.ini:2: " + refused},
		{"f.ini", "[etcd]\nnode-1 ansible_ssh_private_key_file='/#2/j\xfcrg'\n", "f.ini:2: " + refused},
		{"f.ini", "[etcd]\nnode-1\n[all:vars]\nansible_ssh_private_key_file=/a;j\xfcrg\n", "f.ini:4: " + refused},
		{"f.ini", "[etcd]\nnode-1\n[all:vars]\nforks=5 ; Z\xfcrich\n", "node-1"},
		{"sites.ini", "[z\xfcrich]\nother\n[z\xfcrich:vars]\nansible_user=ops\n", "sites.ini:1: " + refused},
		{"ansible.cfg", "[defaults]\nprivate_key_file = /a;j\xfcrg\n", "ansible.cfg:2: " + refused},
		{"ansible.cfg", "[defaults]\nforks = 5 # Z\xfcrich\n", "other"},
		{"f.yaml", "#\x00\x19\x20\n\x00" + withoutMark("etcd:\n  hosts:\n    node-1:\n"), "f.yaml:1: " + refused},
		{"f.yaml", withoutMark(fleet + "- {name: a, hosts: [a]}\n"), "f.yaml:1: " + refused},
		{"f.ini", withoutMark("[etcd]\nnode-1\n"), "f.ini:1: " + refused},
		{"group_vars/all.yml", "# Z\xfcrich\nansible_user: ops\n", "ops@other"},
		{"group_vars/all.yml", "a: b\nsite: '#2, Z\xfcrich'\n", "all.yml:2: " + refused},
		{"ansible.cfg", "[defaults]\nremote_user = j\xfcrg\n", "ansible.cfg:2: " + refused},
		{"notes.yaml", "site: Z\xfcrich\n", "other"},
		{"program", "\x7fELF\x02\x00\xff", "other"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, c.name), c.text)
		paths := []string{dir, filepath.Join(dir, c.name)}
		if !strings.HasPrefix(c.name, "f.") {
			write(t, filepath.Join(dir, "hosts.ini"), "[etcd]\nother\n")
			paths = paths[:1]
		}
		for _, path := range paths {
			fleet, err := Load([]string{path}, Options{Env: []string{}})
			if got := describe(fleet, err); !strings.Contains(got, c.want) || (err != nil) != strings.HasSuffix(c.want, refused) {
				t.Errorf("%q in %s gives %s, want %s", c.text, path, got, c.want)
			}
		}
	}
}

func TestWhatIsPastALimitIsRefusedByName(t *testing.T) {
	laughs := "x-0: &a0 {a: b}\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i, i-1)
	}
	for want, text := range map[string]string{
		"larger than 32 MiB":          nativeHead + strings.Repeat("#", 32<<20),
		"more than 2500000 YAML":      nativeHead + "clusters: [" + strings.Repeat("a,", 2_500_000) + "]",
		"aliases expand to too many":  nativeHead + laughs + "clusters: [*a29]",
		"merge keys are nested":       nativeHead + "clusters: [&a {<<: *a}]",
		"groups are nested too":       "all: &a {children: {b: *a}}",
		"bastions in a row":           k0sctlHead + "  - role: controller\n    ssh: &a {address: a, bastion: *a}",
		"exceeded max depth":          nativeHead + "clusters: " + strings.Repeat("[", 20_000),
		"makes more than 100000 host": "[masters]\nh[1:999999999]",
		"variables form a loop":       "[masters]\na ansible_host={{b}} b={{c}}{{c}} c={{b}}{{b}}",
		"more than 100000 hosts":      "[masters]\na[1:60000]\nb[1:60000]",
	} {
		if _, err := loadText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
}

func TestASelectionTakesWholeClustersAndMustMatch(t *testing.T) {
	fleet, err := loadText(nativeHead + `clusters:
- {name: sites/a, labels: {env: prod}, hosts: [a1, {ssh: {address: a2}, labels: {rack: b}}]}
- {name: sites/b, labels: {env: test}, hosts: [b1]}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		Selection
		want string
	}{
		{Selection{}, "a1 a2 b1"},
		{Selection{Clusters: []string{"*b"}}, "b1"},
		{Selection{Labels: "rack=b"}, "a1 a2"},
		{Selection{Labels: "env notin (prod),!rack"}, "b1"},
		{Selection{Clusters: []string{"sites/a", "typo"}}, `no cluster is called "typo"`},
		{Selection{Clusters: []string{"sites/a"}, Labels: "env=test"}, "no selected cluster"},
		{Selection{Labels: "env in"}, `"env in" is not a label selector`},
	} {
		var got []string
		selected, err := fleet.Select(c.Selection)
		for i := 0; err == nil && i < len(selected.Clusters); i++ {
			for _, h := range selected.Clusters[i].Hosts {
				got = append(got, h.Address)
			}
		}
		if strings.Join(got, " ") != c.want && (err == nil || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%+v: got %v, %v; want %s", c.Selection, got, err, c.want)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, format := range []struct{ name, head, host string }{
		{"native", nativeHead + "clusters:\n- hosts:\n", "  - ssh: {address: h%d, user: ops, port: 22, keyPath: /key}\n"},
		{"k0sctl", k0sctlHead, "  - role: controller\n    ssh:\n      address: h%d\n" +
			"      user: ops\n      port: 22\n      keyPath: /key\n"},
		{"ansible-yaml", "masters:\n  hosts:\n", "    h%d: {ansible_user: ops, ansible_port: 22}\n"},
		{"ansible-ini", "[masters]\n", "h%d ansible_user=ops ansible_port=22\n"},
	} {
		for _, hosts := range []int{5_000, 50_000} {
			text := []byte(format.head)
			for i := range hosts {
				text = fmt.Appendf(text, format.host, i)
			}
			b.Run(fmt.Sprintf("%s/%d", format.name, hosts), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if fleet, err := loadText(string(text)); err != nil || len(fleet.Clusters[0].Hosts) != hosts {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// After an upgrade, the receipt sends the user to that line.
func TestAK0sctlFileTellsWhereItsVersionIsOrWouldBe(t *testing.T) {
	const hosts = k0sctlHead + "  - {role: controller, ssh: {address: 192.0.2.1}}\n"
	for text, want := range map[string]int{
		hosts + "  k0s:\n    dynamicConfig: false\n    version: v1.34.3+k0s.0\n": 8,
		hosts + "  k0s: {dynamicConfig: false}\n":                                6,
		hosts:      4,
		samples[0]: 0,
	} {
		fleet, err := loadText(text)
		if err != nil {
			t.Fatal(err)
		}
		if at := fleet.Clusters[0].VersionAt; at.Line != want {
			t.Errorf("got %v, want line %d of\n%s", at, want, text)
		}
	}
}
