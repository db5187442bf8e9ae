package k0s

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

var (
	// ofOneController are the parts of the configuration that k0s takes from each controller's own file, even a dynamic one.
	ofOneController = regexp.MustCompile(`^(k0s |spec\.(api|storage|installConfig|network\.controlPlaneLoadBalancing)\b)`)
	// alikeEverywhere are those that must be the same all the same.
	alikeEverywhere = regexp.MustCompile(`^(k0s --(enable-dynamic-config|disable-components)|spec\.(api\.externalAddress|storage\.type|` +
		`storage\.etcd\.externalCluster\.etcdPrefix|network\.(serviceCIDR|clusterDomain|primaryAddressFamily|dualStack\..*)))$`)
	// derived are the settings whose default `k0s config create` does not show, since it depends on the host or on other settings.
	derived = regexp.MustCompile(`^spec\.(api\.(address|sans)|storage\.(etcd\.peerAddress|kine\..*)|network\.calico\..*)$`)
	indexes = regexp.MustCompile(`\[[^]]*\]`)
)

// addTree adds the values of a decoded configuration, by names such as spec.extensions.helm.charts[ingress].version.
func addTree(values probe.Values, at string, tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if program, isFlags := strings.CutSuffix(at, ".extraArgs"); isFlags {
				values.AddFlag(program+" --"+strings.TrimLeft(key, "-"), fmt.Sprint(value))
			} else {
				addTree(values, at+"."+key, value)
			}
		}
	case []any:
		addList(values, at, tree)
	default:
		values[at] = plainValue(at, tree)
	}
}

// addList names an item by its own name where it has one, so that the order does not matter.
func addList(values probe.Values, at string, items []any) {
	var words []string
	for i, item := range items {
		if fields, isMap := item.(map[string]any); isMap {
			name, _ := fields["name"].(string)
			addTree(values, fmt.Sprintf("%s[%s]", at, cmp.Or(name, strconv.Itoa(i))), fields)
		} else {
			words = append(words, fmt.Sprint(item))
		}
	}
	if program, isFlags := strings.CutSuffix(at, ".rawArgs"); isFlags {
		values.AddFlags(program, words)
	} else if len(words) > 0 {
		values[at] = strings.Join(slices.Sorted(slices.Values(words)), ",")
	}
}

// plainValue writes a value as k0s does once it has parsed it. k0s leaves out what is zero, but for a worker profile's values.
func plainValue(at string, value any) string {
	text, isText := value.(string)
	if !isText {
		text = fmt.Sprint(value)
	}
	text = strings.TrimSpace(text)
	if strings.Contains(at, "].values.") {
		return text
	}
	duration, err := time.ParseDuration(text)
	switch {
	case value == nil || text == "false" || err == nil && duration == 0:
		return ""
	case err == nil:
		return duration.String()
	}
	return text
}

type specOf struct {
	Spec map[string]any `json:"spec" yaml:"spec"`
}

func valuesOfYAML(text []byte) (probe.Values, bool) {
	var config specOf
	values := probe.Values{}
	err := yaml.Unmarshal(text, &config)
	addTree(values, "spec", config.Spec)
	return values, err == nil
}

// numbersAsWritten keeps a large number from becoming a float, which would no longer read as it does in the file.
var numbersAsWritten = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	number, err := decoder.ReadValue()
	*value = string(number)
	return err
}))

func runningValues(found script.Answers) probe.Values {
	var running struct {
		ClusterConfig specOf `json:"ClusterConfig"`
	}
	values := probe.Values{}
	if json.Unmarshal(found["k0s-status"].Stdout, &running, numbersAsWritten, jsontext.AllowDuplicateNames(true)) == nil {
		addTree(values, "spec", running.ClusterConfig.Spec)
	}
	return values
}

// addCommandLine splits at every space, as systemd does when it shows a unit's command.
func addCommandLine(values probe.Values, line []byte) {
	for _, flag := range controllerFlags(strings.Fields(string(line))) {
		name, value, hasValue := strings.Cut(flag, "=")
		if !hasValue {
			value = "true"
		}
		if value != "false" && name != "--token-file" {
			values.AddFlag("k0s "+name, value)
		}
	}
}

// readSettings holds what k0s runs with against its file and its unit.
//
//	The file has it.                             That is the next value.
//	It does not, and is as it was at the start.  The value that runs is a default, and stays.
//	It does not, and has changed since.          The next value is k0s's default, which k0s is asked for.
func readSettings(ctx context.Context, session *script.Session, h *cluster.Host, found script.Answers) {
	running := runningValues(found)
	written, readable := valuesOfYAML(found["config"].Stdout)
	h.Shared.Running = len(running) > 0
	h.Shared.Source = cmp.Or(found.Fact("config-file"), "/etc/k0s/k0s.yaml")
	h.Shared.AgeSeconds = h.Service.AgeSeconds
	defaults, changed := running, false
	if !h.Shared.Running || found.Has("config-in-doubt") || contradicts(written, running) {
		defaults, changed = askDefaults(ctx, session, h, running)
	}
	h.Shared.OnDisk = readable && found["config"].Exit == 0 && len(defaults) > 0 && !h.K0s.Config.Invalid
	addCommandLine(running, found["command-line"].Stdout)
	if unit := found["service-command"].Stdout; h.Service.Init == cluster.Systemd && !bytes.Contains(unit, []byte("$")) {
		addCommandLine(written, unit)
	} else {
		addCommandLine(written, found["command-line"].Stdout)
	}

	all := maps.Clone(running)
	maps.Copy(all, written)
	maps.Copy(all, defaults)
	settings := probe.Settings{All: make([]cluster.SharedSetting, 0, len(all))}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s := cluster.SharedSetting{Name: name, Running: running[name], Own: isOwn(name), Hidden: !isHarmless(name)}
		isFlag := strings.Contains(name, " --")
		if s.OnDisk, s.Written = written[name]; !s.Written && !isFlag {
			s.OnDisk = defaultOf(name, defaults, running, written)
		}
		s.Pending = h.Shared.Running && h.Shared.OnDisk && (changed || isFlag) && s.Running != s.OnDisk && (s.Written || s.Running != "")
		if counts(name, written) && (s.Written || s.Running+s.OnDisk != "") {
			settings.All = append(settings.All, s)
		}
	}
	settings.Finish(ctx, session, h)
}

var isOwn = probe.Memoize(func(name string) bool {
	switch isFlag := strings.Contains(name, " --"); {
	case alikeEverywhere.MatchString(name):
		return false
	case isFlag && !strings.HasPrefix(name, "k0s ") && !strings.HasPrefix(name, "spec.storage") && !strings.HasPrefix(name, "spec.network"):
		return !probe.IsClusterWide(name)
	}
	return ofOneController.MatchString(name)
})

var isDerived = probe.Memoize(derived.MatchString)

var isHarmless = probe.Memoize(func(name string) bool {
	place, _, _ := strings.Cut(indexes.ReplaceAllString(name, ""), " ")
	return place == "k0s" || slices.ContainsFunc(harmlessConfig, func(part string) bool { return strings.HasPrefix(place+".", part+".") })
})

// counts leaves out what a dynamic configuration takes from the API, and the images that k0s renames after a repository.
func counts(name string, written probe.Values) bool {
	if written["k0s --enable-dynamic-config"] != "" {
		return ofOneController.MatchString(name) || alikeEverywhere.MatchString(name)
	}
	return written["spec.images.repository"] == "" || !strings.HasSuffix(name, ".image")
}

// defaultOf keeps what k0s has filled into an item of a list, for as long as the file has that item.
func defaultOf(name string, defaults, running, written probe.Values) string {
	item := name[:strings.LastIndex(name, "]")+1]
	stillListed := item != "" && !strings.Contains(name, "].values") &&
		slices.ContainsFunc(slices.Collect(maps.Keys(written)), func(other string) bool { return strings.HasPrefix(other, item) })
	if stillListed || isDerived(name) {
		return running[name]
	}
	return defaults[name]
}

// contradicts shows a file that was replaced with its old time kept.
func contradicts(written, running probe.Values) bool {
	for name, value := range written {
		if running[name] != value {
			return true
		}
	}
	return false
}

// askDefaults returns the running values, and starts no k0s, if the file has not changed since k0s read it.
// Any change to a file changes its ctime, which no program can set back.
func askDefaults(ctx context.Context, session *script.Session, h *cluster.Host, running probe.Values) (_ probe.Values, changed bool) {
	started := h.Vitals.Time.Unix() - int64(h.Service.AgeSeconds)
	if len(running) == 0 {
		started = 0
	}
	found, failure := session.Read(ctx, script.Job{
		Inputs: script.Inputs{
			"config": h.Shared.Source, "started": strconv.FormatInt(started, 10), "limit": strconv.Itoa(session.Dialer.CommandSeconds()),
		},
		Commands:   script.Commands{"create": {h.K0s.Binary, "config", "create", "--include-images"}},
		Privileged: `[ "$(stat -Lc %Z "$config" 2>/dev/null || echo "$started")" -le "$started" ] && [ "$started" != 0 ] || ask defaults create`,
	})
	if failure == nil && !found.Has("defaults") {
		return running, false
	}
	text, _ := found.Output("defaults")
	defaults, _ := valuesOfYAML(text)
	if len(defaults) == 0 {
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "its settings on disk, since `k0s config create` did not work")
	}
	return defaults, true
}
