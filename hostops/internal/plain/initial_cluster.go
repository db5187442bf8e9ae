package plain

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

const (
	initialCluster = "initial-cluster"
	initialState   = "initial-cluster-state"
)

// settings describes the next start.
func (l launch) settings(u unit) cluster.EtcdSettings {
	s := cluster.EtcdSettings{
		File: script.Printable(l.file), Name: script.Printable(l.name()), PeerAddress: script.Printable(l.peerAddress()),
		InitialCluster: script.Printable(l.flags[initialCluster]), Existing: l.flags[initialState] == "existing",
		SeparateLog: l.walDir() != "", Program: script.Printable(l.program()), User: script.Printable(u["User"]),
	}
	for _, url := range l.urls("initial-advertise-peer-urls") {
		s.PeerURLs = append(s.PeerURLs, script.Printable(url.String()))
	}
	if u.loaded() {
		s.InitialFile, s.Form, s.Uneditable = l.placeOfInitialCluster(u)
		s.InitialFile = script.Printable(s.InitialFile)
	}
	return s
}

// program allows for a unit that wraps etcd in a shell.
func (l launch) program() string {
	if i := slices.IndexFunc(l.arguments, func(word string) bool { return path.IsAbs(word) && path.Base(word) == "etcd" }); i >= 0 {
		return l.arguments[i]
	}
	return ""
}

func (l launch) hasArgument(flag string) bool {
	return flagPattern(flag).MatchString(" " + strings.Join(l.arguments, " "))
}

// placeOfInitialCluster keeps to the form that the settings have, since etcd exits if it gets one as a flag and as a variable.
func (l launch) placeOfInitialCluster(u unit) (file string, form cluster.SettingsForm, uneditable string) {
	asFlags := l.hasArgument(initialCluster)
	switch file = l.fileWithFlag(); {
	case l.flags["discovery"]+l.flags["discovery-srv"]+l.flags["discovery-token"] != "":
		return "", "", "it finds its peers by discovery"
	case l.configFile != "":
		return l.configFile, cluster.AsConfigFile, ""
	case l.flags[initialState] != "" && l.hasArgument(initialState) != asFlags:
		return "", "", "it has only one of initial-cluster and initial-cluster-state as a flag"
	case asFlags && file == u["FragmentPath"] && (u["DropInPaths"] != "" || !strings.HasPrefix(file, "/etc/")):
		return "", "", "initial-cluster is a flag in a unit that has drop-ins, or that a package owns"
	case asFlags:
		return file, cluster.AsFlags, ""
	case len(l.sources) == 1:
		return "", "", "its unit has no EnvironmentFile"
	}
	return l.file, cluster.AsVariables, ""
}

// fileWithFlag names the file that has --initial-cluster: within a variable such as DAEMON_ARGS, or else the unit.
func (l launch) fileWithFlag() string {
	for _, s := range slices.Backward(l.sources) {
		for _, value := range s.vars {
			if flagPattern(initialCluster).MatchString(" " + value) {
				return s.path
			}
		}
	}
	return l.sources[0].path
}

// flagPattern matches a flag with its value. Its groups are all that comes before the value, and the value.
func flagPattern(flag string) *regexp.Regexp {
	return regexp.MustCompile(`([\s"'=]--?` + flag + `(?:=|[ \t]+))("[^"\s]*"|'[^'\s]*'|[^\s"'\\]+)`)
}

func setInitialCluster(text []byte, o op.SetInitialCluster) (edited []byte, err error) {
	set := map[cluster.SettingsForm]func(text []byte, flag, value string) ([]byte, error){
		cluster.AsConfigFile: setKey, cluster.AsFlags: setFlag, cluster.AsVariables: setVariable,
	}[o.Form]
	if set == nil {
		return nil, fmt.Errorf("muster cannot edit settings in the form %q", o.Form)
	}
	if edited, err = set(text, initialState, "existing"); err != nil || o.Members == "" {
		return edited, err
	}
	return set(edited, initialCluster, o.Members)
}

func setKey(text []byte, flag, value string) ([]byte, error) {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("it is not a YAML mapping")
	}
	config, setting := document.Content[0], &yaml.Node{}
	setting.SetString(value)
	for i := 0; i+1 < len(config.Content); i += 2 {
		if config.Content[i].Value == flag {
			config.Content[i+1] = setting
			return rebuild.EncodeYAML(&document)
		}
	}
	config.Content = append(config.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: flag}, setting)
	return rebuild.EncodeYAML(&document)
}

// setFlag puts a flag that is missing after --initial-cluster, which this form always has. A comment counts for nothing.
func setFlag(text []byte, flag, value string) ([]byte, error) {
	for _, edit := range []struct{ after, replacement string }{{flag, "${1}" + value}, {initialCluster, "${0} --" + flag + "=" + value}} {
		var edited []byte
		found := false
		for line := range bytes.Lines(text) {
			if pattern := flagPattern(edit.after); !isComment.Match(line) && pattern.Match(append([]byte(" "), line...)) {
				line, found = pattern.ReplaceAll(append([]byte(" "), line...), []byte(edit.replacement))[1:], true
			}
			edited = append(edited, line...)
		}
		if found {
			return edited, nil
		}
	}
	return nil, errors.New("it has no --" + initialCluster)
}

var isComment = regexp.MustCompile(`^\s*[#;]`)

// setVariable replaces every assignment to the flag's variable, or else appends one.
// It writes no quotes, since `docker run --env-file` would keep them.
func setVariable(text []byte, flag, value string) ([]byte, error) { //nolint:unparam // The other forms can fail.
	name := variableOf(flag)
	line, found := []byte(name+"="+value), false
	edited := assignment.ReplaceAllFunc(text, func(old []byte) []byte {
		if string(assignment.FindSubmatch(old)[1]) != name {
			return old
		}
		found = true
		return line
	})
	if found {
		return edited, nil
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		edited = append(edited, '\n')
	}
	return append(append(edited, line...), '\n'), nil
}
