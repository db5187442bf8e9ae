package plain

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

const unitProperties = "LoadState,ActiveState,UnitFileState,NeedDaemonReload,MainPID,ExecMainPID,ExecMainStatus,InvocationID," +
	"NRestarts,Result,ExecStart,Environment,EnvironmentFiles,WorkingDirectory,FragmentPath,DropInPaths,User"

// A unit is what `systemctl show` says of etcd.service.
type unit map[string]string

func readUnit(found script.Answers) unit { return readPairs(found["unit"].Stdout) }

func readPairs(text []byte) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if name, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok {
			pairs[name] = value
		}
	}
	return pairs
}

func (u unit) loaded() bool { return u["LoadState"] == "loaded" }

// service identifies a start by systemd's InvocationID, which exists even if etcd exited at once.
func (u unit) service(found script.Answers) cluster.Service {
	if !u.loaded() {
		return cluster.Service{}
	}
	state := u["ActiveState"]
	_, age := probe.ReadProcess(found, "etcd-stat")
	return cluster.Service{
		Name: "etcd", Init: cluster.Systemd,
		Active:      state != "inactive" && state != "failed",
		Failed:      state == "failed",
		Enabled:     u["UnitFileState"] == "enabled",
		NeedsReload: u["NeedDaemonReload"] == "yes",
		Start:       cluster.StartID(script.Printable(u["InvocationID"])),
		AgeSeconds:  int(age.Seconds()),
	}
}

// A source is a file with the variables that it sets.
type source struct {
	path string
	vars map[string]string
}

// sources are in systemd's order, where the later wins.
func (u unit) sources(found script.Answers) []source {
	own := source{u["FragmentPath"], map[string]string{}}
	words, _ := shlex.Split(u["Environment"])
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		own.vars[name] = value
	}
	sources := []source{own}
	for _, file := range reportedFiles(found, "environment") {
		sources = append(sources, source{file.path, parseEnvironment(file.text)})
	}
	return sources
}

type reportedFile struct{ path, text string }

// reportedFiles leaves out those that could not be read.
func reportedFiles(found script.Answers, kind string) (files []reportedFile) {
	for n := 1; found.Has(kind + "-path-" + strconv.Itoa(n)); n++ {
		if text, read := found.Output(kind + "-" + strconv.Itoa(n)); read {
			files = append(files, reportedFile{found.Fact(kind + "-path-" + strconv.Itoa(n)), string(text)})
		}
	}
	return files
}

// assignment matches NAME=VALUE in an EnvironmentFile. Its groups are the name and the three forms of a value.
var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export +)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:` +
	`"((?s:[^"\\]|\\.)*)"` + // in double quotes, with escapes
	`|'([^']*)'` + // in single quotes, without escapes
	`|((?:[^\\\n]|\\(?s:.))*)` + // unquoted, up to a newline that no backslash escapes
	`)`)

// parseEnvironment reads an EnvironmentFile as systemd does. Unlike in a shell or a .env
// library, $ is only a character, and # begins a comment only at the start of a line.
func parseEnvironment(text string) map[string]string {
	vars := map[string]string{}
	unescape := strings.NewReplacer("\\\n", "", `\"`, `"`, `\\`, `\`, `\$`, `$`, `\ `, ` `)
	for _, m := range assignment.FindAllStringSubmatch(strings.ReplaceAll(text, "\r\n", "\n"), -1) {
		name, doubleQuoted, singleQuoted, unquoted := m[1], m[2], m[3], m[4]
		vars[name] = unescape.Replace(doubleQuoted+strings.TrimSpace(unquoted)) + singleQuoted
	}
	return vars
}

var commandLine = regexp.MustCompile(`argv\[\]=(.*?) ; ignore_errors=`)

// arguments are those of the next start. Quotes are dropped, since some units wrap etcd in `bash -c`.
func (u unit) arguments(environment map[string]string) []string {
	m := commandLine.FindStringSubmatch(u["ExecStart"])
	if m == nil {
		return nil
	}
	expanded := os.Expand(m[1], func(name string) string { return environment[name] })
	return strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(expanded))
}

// launches returns the settings of the running etcd, and those of its next start.
// If etcd does not run, or has no unit, the settings that are known are returned for both.
func launches(found script.Answers) (now, next launch) {
	u := readUnit(found)
	sources := u.sources(found)
	environment := map[string]string{}
	for _, s := range sources {
		maps.Copy(environment, s.vars)
	}
	clients := parseEnvironment(string(found["etcdctl-env"].Stdout))
	maps.Copy(clients, environment)
	next = newLaunch(found, u.arguments(environment), environment, strings.TrimLeft(u["WorkingDirectory"], "!-"))
	next.sources = sources
	next.file = cmp.Or(next.configFile, sources[len(sources)-1].path)
	next.clients = clients
	if !found.Has("etcd-process") {
		return next, next
	}
	arguments := strings.Split(string(found["arguments"].Stdout), "\n")
	now = newLaunch(found, arguments, readPairs(found["environ"].Stdout), found.Fact("directory"))
	now.clients = clients
	if !u.loaded() {
		now.file = cmp.Or(now.configFile, "etcd's command line")
		return now, now
	}
	return now, next
}
