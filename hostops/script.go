package hostops

import (
	"embed"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

//go:embed scripts/*.sh
var scriptFiles embed.FS

var (
	preludeScript  = source("prelude")
	elevateScript  = source("elevate")
	surveyScript   = source("detect") + source("survey")
	etcdScript     = source("etcd")
	kubeScript     = source("kube") + source("openshift_api")
	peersScript    = source("peers")
	lockScript     = source("lock")
	roomScript     = source("room")
	snapshotScript = roomScript + source("snapshot")
	filesScript    = source("files")
	joinScript     = filesScript + source("join")
	probeScript    = etcdScript + kubeScript + source("detect") + source("k0s_probe") + source("kubeadm_probe") + source("openshift_probe") + source("probe")
)

// source returns a script without its comments and indentation.
func source(name string) string {
	text, err := scriptFiles.ReadFile("scripts/" + name + ".sh")
	if err != nil {
		panic(err)
	}
	var lean strings.Builder
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimLeft(line, "\t"); !strings.HasPrefix(line, "#") && line != "\n" {
			lean.WriteString(line)
		}
	}
	return lean.String()
}

// inputs are a script's variables. They are the only way in for text from an
// inventory, a plan or a host, and they are always quoted.
type inputs map[string]string

func (in inputs) with(more inputs) inputs {
	merged := maps.Clone(in)
	maps.Copy(merged, more)
	return merged
}

func yes(b bool) string {
	if b {
		return "yes"
	}
	return ""
}

// A job is a script to run as root. Both texts are ours, never built from input.
type job struct {
	inputs     inputs
	privileged string
	// survey runs first, as the login user, and calls as_root if it sees fit.
	// Without one, the privileged part always runs.
	survey string
}

// render wraps each part in a function, so that the shell has read all of it
// before it runs any: half a script, cut off in transit, does nothing.
func (j job) render(mark, password string) []byte {
	var variables strings.Builder
	variables.WriteString("mark=" + mark + "\n")
	for _, name := range slices.Sorted(maps.Keys(j.inputs)) {
		variables.WriteString(name + "=" + shellescape.Quote(j.inputs[name]) + "\n")
	}
	wrap := func(body, last string, definitions ...string) string {
		return strings.Join(slices.Concat([]string{variables.String(), preludeScript}, definitions,
			[]string{"main() {\n", body, "\n}\n{ main </dev/null; tell ", last, " yes; }\n"}), "")
	}
	survey := j.survey
	if survey == "" {
		survey = "as_root"
	}
	privileged := shellescape.Quote(wrap(j.privileged, "root-done"))
	return []byte(wrap(survey, "done", "privileged=", privileged, "\npassword=", shellescape.Quote(password), "\n", elevateScript))
}
