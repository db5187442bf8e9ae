package inventory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A generator writes a random Ansible project. Every value in it is unique, so a wrong precedence shows.
type generator struct {
	*rand.Rand
	t       *testing.T
	root    string
	counter int
}

var (
	// A group's parents come before it here, so there is no loop.
	generatedGroups = []string{"site", "k8s_cluster", "masters", "zone_b", "etcd", "zone_a", "workers"}
	generatedHosts  = []string{"cp01", "cp02", "cp03", "node-a", "node-b"}
	generatedRanges = []string{"cp[01:03]", "cp[01:03:2]", "node-[a:b]", "cp02:2022", "node-[a:b]:2023"}
)

func (g *generator) pick(from []string) string { return from[g.IntN(len(from))] }

func (g *generator) variables(ofHost bool) map[string]string {
	vars := map[string]string{}
	for _, name := range []string{
		"ansible_user", "ansible_port", "ansible_ssh_private_key_file", "ansible_ssh_common_args", "ansible_host",
	} {
		if g.counter++; g.IntN(3) > 0 || name == "ansible_host" && !ofHost {
			continue
		}
		vars[name] = fmt.Sprintf(map[string]string{
			"ansible_user": "user%d", "ansible_port": "1%04d", "ansible_ssh_private_key_file": "/keys/%d",
			"ansible_ssh_common_args": "-o ProxyJump=gate%d", "ansible_host": "h%d.example.test",
		}[name], g.counter)
	}
	return vars
}

func (g *generator) groupVariables() map[string]string {
	vars := g.variables(false)
	if g.IntN(3) == 0 {
		vars["ansible_group_priority"] = strconv.Itoa(g.IntN(4))
	}
	return vars
}

type generatedGroup struct {
	Hosts    map[string]map[string]string `json:"hosts,omitempty" yaml:"hosts,omitempty"`
	Vars     map[string]string            `json:"vars,omitempty" yaml:"vars,omitempty"`
	Children map[string]struct{}          `json:"children,omitempty" yaml:"children,omitempty"`
}

func (g *generator) inventory() map[string]generatedGroup {
	groups := map[string]generatedGroup{"all": {Vars: g.variables(false)}}
	for i, name := range generatedGroups {
		group := generatedGroup{Hosts: map[string]map[string]string{}, Vars: g.groupVariables(), Children: map[string]struct{}{}}
		for range g.IntN(2) + strings.Count(name, "masters") {
			group.Hosts[g.pick(generatedHosts)] = g.variables(true)
		}
		if g.IntN(3) == 0 {
			group.Hosts[g.pick(generatedRanges)] = g.variables(false)
		}
		if later := generatedGroups[i+1:]; len(later) > 0 && g.IntN(2) == 0 {
			group.Children[g.pick(later)] = struct{}{}
		}
		groups[name] = group
	}
	return groups
}

func asINI(groups map[string]generatedGroup) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		group := groups[name]
		fmt.Fprintf(&text, "[%s]\n", name)
		for _, host := range slices.Sorted(maps.Keys(group.Hosts)) {
			text.WriteString(host)
			for key, value := range group.Hosts[host] {
				fmt.Fprintf(&text, " %s=%q", key, value)
			}
			text.WriteString(" # a comment\n")
		}
		fmt.Fprintf(&text, "[%s:vars]\n", name)
		for key, value := range group.Vars {
			fmt.Fprintf(&text, "%s = '%s'\n", key, value)
		}
		fmt.Fprintf(&text, "[%s:children]\n%s\n", name, strings.Join(slices.Collect(maps.Keys(group.Children)), "\n"))
	}
	return text.String()
}

func encode[T map[string]generatedGroup | map[string]string](path string, content T) string {
	text, _ := yaml.Marshal(content)
	if filepath.Ext(path) == ".json" {
		text, _ = json.MarshalIndent(content, "", "\t")
	}
	return string(text)
}

// project returns what to give as the inventory: a file, or a folder.
func (g *generator) project() (source string) {
	write(g.t, filepath.Join(g.root, "ansible.cfg"), "[defaults]\ninventory = inventory\ninventory_ignore_extensions = .bak\n")
	files := 1 + g.IntN(3)
	for i := range files {
		source = filepath.Join(g.root, "inventory", fmt.Sprint(i, "-hosts", g.pick([]string{"", ".ini", ".yml", ".json"})))
		if ext := filepath.Ext(source); ext == "" || ext == ".ini" {
			write(g.t, source, asINI(g.inventory()))
		} else {
			write(g.t, source, encode(source, g.inventory()))
		}
	}
	for _, folder := range []string{"inventory", "."} {
		for _, name := range slices.Concat([]string{"all"}, generatedGroups, generatedHosts) {
			g.varsOf(filepath.Join(g.root, folder), name)
		}
	}
	if files > 1 {
		return filepath.Dir(source)
	}
	return source
}

func (g *generator) varsOf(folder, name string) {
	ofHost := slices.Contains(generatedHosts, name)
	base := filepath.Join(folder, map[bool]string{true: "host_vars", false: "group_vars"}[ofHost], name)
	layouts := [][]string{{""}, {".yml"}, {".yaml", ".json"}, {".json"}, {"/vars", "/z.yml", "/m/deep.json", "/zz.bak", ".yml"}}
	if i := g.IntN(3 * len(layouts)); i < len(layouts) {
		for _, suffix := range layouts[i] {
			text := encode(suffix, g.variables(ofHost))
			if text[0] != '{' {
				text = "unrelated: 1\nunrelated: 2\n" + strings.ReplaceAll(text, "ansible_user:", "ansible_user: first\nansible_user:")
			}
			write(g.t, base+suffix, text)
		}
	}
}

// A listing is the output of `ansible-inventory --list`.
type listing map[string]struct {
	Hosts, Children []string
	Hostvars        map[string]map[string]json.RawMessage
}

func (l listing) hostsOf(group string) []string {
	hosts := l[group].Hosts
	for _, child := range l[group].Children {
		hosts = append(hosts, l.hostsOf(child)...)
	}
	return hosts
}

func (l listing) controllers() (lines []string) {
	for _, name := range append(l.hostsOf("masters"), l.hostsOf("etcd")...) {
		get := func(key string) string { return strings.Trim(string(l["_meta"].Hostvars[name][key]), `"`) }
		lines = append(lines, fmt.Sprintf("%s@%s:%s %s %s",
			get("ansible_user"), cmp.Or(get("ansible_host"), name), cmp.Or(get("ansible_port"), "0"),
			get("ansible_ssh_private_key_file"), strings.TrimPrefix(get("ansible_ssh_common_args"), "-o ProxyJump=")))
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

func controllersOf(t *testing.T, path string) (lines []string) {
	t.Helper()
	fleet, err := Load([]string{path}, Options{Env: []string{}})
	if err != nil || len(fleet.Clusters) != 1 {
		t.Fatalf("got %s", describe(fleet, err))
	}
	for _, h := range fleet.Clusters[0].Hosts {
		lines = append(lines, fmt.Sprintf("%s@%s:%d %s %s", h.User, h.Address, h.Port, h.KeyPath, cmp.Or(h.Bastion, &Connection{}).Address))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestGeneratedProjectsHaveTheHostsThatAnsibleFinds(t *testing.T) {
	if _, err := exec.LookPath("ansible-inventory"); err != nil && os.Getenv("MUSTER_TESTBED") == "" {
		t.Skip("ansible-inventory is not installed")
	}
	projects, _ := strconv.Atoi(cmp.Or(os.Getenv("MUSTER_GENERATED"), "25"))
	for seed := range uint64(projects) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, root: t.TempDir()}
			source := g.project()
			ansible := exec.Command("ansible-inventory", "--list", "--playbook-dir", ".", "-i", source)
			ansible.Dir = g.root
			ansible.Env = []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1",
			}
			output, err := ansible.Output()
			var listed listing
			if err != nil || json.Unmarshal(output, &listed) != nil {
				t.Fatalf("%v: %s", err, output)
			}
			saved := filepath.Join(t.TempDir(), "list.json")
			write(t, saved, string(output))
			for _, path := range []string{source, saved} {
				if got, want := controllersOf(t, path), listed.controllers(); !slices.Equal(got, want) {
					t.Errorf("%s gives\n%s\nand Ansible has\n%s", path, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			}
		})
	}
}
