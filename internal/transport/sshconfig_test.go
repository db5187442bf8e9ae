package transport

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"muster/inventory"
)

func writeFile(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func needSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil && os.Getenv("MUSTER_TESTBED") == "" {
		t.Skip("ssh is not installed")
	}
}

var comparedKeywords = []string{"hostname", "user", "port", "proxyjump", "proxycommand", "hostkeyalias", "identityfile"}

// compareWithSSH fails unless muster and `ssh -G` say the same of a host.
func compareWithSSH(t *testing.T, path, host string) {
	t.Helper()
	output, err := exec.Command("ssh", "-G", "-F", path, host).Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if slices.Contains(comparedKeywords, keyword) && !strings.HasPrefix(value, "~/.ssh/id_") {
			want = append(want, keyword+" "+value)
		}
	}
	config := newSSHConfig(path)
	defer config.close()
	s, err := config.lookUp(inventory.Connection{Address: host}, localUser())
	got := []string{"hostname " + strings.ToLower(s.hostName), "user " + s.user, fmt.Sprint("port ", s.port)}
	for _, keyword := range []string{"proxyjump", "proxycommand", "hostkeyalias"} {
		if value := s.first(keyword); value != "" {
			got = append(got, keyword+" "+value)
		}
	}
	for _, key := range s.namedKeys("") {
		got = append(got, "identityfile "+key)
	}
	byKeyword := func(a, b string) int { return cmp.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) }
	slices.SortStableFunc(got, byKeyword)
	slices.SortStableFunc(want, byKeyword)
	if err != nil || !slices.Equal(got, want) {
		text, _ := os.ReadFile(path)
		t.Errorf("for %s, got %q and %v; ssh has %q, from\n%s", host, got, err, want, text)
	}
}

func TestSSHConfigIsReadAsSSHReadsIt(t *testing.T) {
	needSSH(t)
	dir := t.TempDir()
	included := writeFile(t, filepath.Join(dir, "included"), "Host cp1\n HostName 127.0.0.2\nMatch host 127.0.0.*\n Port 2201\n")
	for _, text := range []string{
		"Include " + included + "\n",
		"Host cp1\n ProxyCommand none\nHost *\n ProxyJump gate\n",
		"Host \"cp1\"\n Port 2206\n",
		"Host cp0\tcp1\n Port 2203\n",
		"Host cp1?\n Port 2204\n",
		"Host cp1\n HostName real\nMatch final host real\n User late\n",
	} {
		compareWithSSH(t, writeFile(t, filepath.Join(dir, "config"), text), "cp1")
	}
}

// generateConfig writes a file whose every value is unique, so that a wrong order shows.
func generateConfig(t *testing.T, r *rand.Rand, path string, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	pattern := func() string {
		return pick("cp1", "cp1?", "cp?", "cp*", "*", "!cp1", "!cp1*", `"cp1"`, "'cp12'", "CP1", "c*2", "cp[1]", "*.test", "cp1,cp12")
	}
	var text strings.Builder
	for i := range 4 + r.IntN(10) {
		n := strconv.Itoa(1000 + r.IntN(60000))
		keyword, value, _ := strings.Cut(pick(
			"Host "+pattern(), "Host "+pattern()+pick(" ", "\t")+pattern(), "host "+pattern()+" # cp1",
			"HostName %h.n"+n+".test", "User u"+n, `USER "u`+n+`"`, "Port "+n+" # why", `IdentityFile "/keys/a `+n+`"`, "HostKeyAlias a"+n,
			pick("ProxyJump none", "ProxyCommand none"), pick("ProxyJump u@gate"+n, "ProxyCommand nc -x p"+n+" %h %p"),
			"ServerAliveInterval 5", "# Match host cp1", "Include",
			pick("Match all", "Match final all", "Match all", "Match final all", "Match host *.test", "Match originalhost cp1"),
		), " ")
		if keyword == "Include" && depth < 2 {
			value = generateConfig(t, r, fmt.Sprint(path, "-", i, ".conf"), depth+1)
			value = pick(value, strings.TrimSuffix(value, "onf")+"*", `"`+value+`"`)
		}
		if value != "" {
			text.WriteString(pick("", "  ", "\t") + keyword + pick(" ", "\t", "=", " = ") + value + pick("\n", " \n", "\r\n"))
		}
	}
	return writeFile(t, path, text.String())
}

func TestGeneratedSSHConfigsAreReadAsSSHReadsThem(t *testing.T) {
	needSSH(t)
	files, _ := strconv.Atoi(cmp.Or(os.Getenv("MUSTER_GENERATED"), "100"))
	for seed := range uint64(files) {
		path := generateConfig(t, rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "config"), 0)
		for _, host := range []string{"cp1", "cp12", "CP1"} {
			compareWithSSH(t, path, host)
		}
	}
}

func TestAProxyCommandThatIsNotRunIsNeverADirectConnection(t *testing.T) {
	config := writeFile(t, filepath.Join(t.TempDir(), "config"), "Host routed\n ProxyCommand nc %h %p\n")
	d := NewDialer(Options{SSHConfig: config, Logger: hclog.NewNullLogger()})
	defer d.Close()
	for host, refused := range map[string]bool{"routed": false, "other": true} {
		if _, err := d.Route(inventory.Connection{Transport: inventory.OpenSSH, Address: host, NeedsProxy: true}); (err != nil) != refused {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func FuzzSSHConfig(f *testing.F) {
	f.Add("Host cp? !cp2\n User=\"a b\" # c\nMatch final all\n ProxyJump a@b:1,[::1]\n UserKnownHostsFile a b\n", "cp1")
	f.Fuzz(func(t *testing.T, text, host string) {
		var config parsedConfig
		var directives []directive
		for line := range strings.Lines(text) {
			if d, matters := config.parseLine(line); matters {
				directives = append(directives, d)
			}
		}
		values := map[string]valueList{}
		collect(directives, host, true, values)
		if len(values["proxyjump"])+len(values["proxycommand"]) > 1 {
			t.Errorf("two routes: %q", values)
		}
		parseJumps(values["proxyjump"].first())
	})
}
