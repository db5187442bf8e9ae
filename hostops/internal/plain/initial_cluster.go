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

// flagPatterns match each of those flags with its value. Their groups are all that comes before the value, and the value.
var flagPatterns = map[string]*regexp.Regexp{initialCluster: flagPattern(initialCluster), initialState: flagPattern(initialState)}

func flagPattern(flag string) *regexp.Regexp {
	return regexp.MustCompile(`([\s"'=]--?` + flag + `(?:=|[ \t]+))("[^"\s]*"|'[^'\s]*'|[^\s"'\\]+)`)
}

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
	return flagPatterns[flag].MatchString(" " + strings.Join(l.arguments, " "))
}

// placeOfInitialCluster says which file to edit and in which form, or else why none can be edited.
// It keeps to the present form, since etcd exits if it gets one setting both as a flag and as a variable.
func (l launch) placeOfInitialCluster(u unit) (file string, form cluster.SettingsForm, uneditable string) {
	asFlags := l.hasArgument(initialCluster)
	file = l.fileWithFlag()
	switch {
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
			if flagPatterns[initialCluster].MatchString(" " + value) {
				return s.path
			}
		}
	}
	return l.sources[0].path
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

// setFlag changes a flag's value. A flag that is missing goes after --initial-cluster, which this form always has.
func setFlag(text []byte, flag, value string) ([]byte, error) {
	if edited, found := replaceFlag(text, flag, "${1}"+value); found {
		return edited, nil
	}
	if edited, found := replaceFlag(text, initialCluster, "${0} --"+flag+"="+value); found {
		return edited, nil
	}
	return nil, errors.New("it has no --" + initialCluster)
}

// replaceFlag replaces each match of the flag's pattern, on the lines that are no comments.
func replaceFlag(text []byte, flag, replacement string) (edited []byte, found bool) {
	pattern := flagPatterns[flag]
	for line := range bytes.Lines(text) {
		// The pattern needs a character before the flag, which may begin the line.
		if padded := append([]byte(" "), line...); !isComment.Match(line) && pattern.Match(padded) {
			line, found = pattern.ReplaceAll(padded, []byte(replacement))[1:], true
		}
		edited = append(edited, line...)
	}
	return edited, found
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
