package k0s

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/backup"
)

var (
	// ofPods are the settings whose paths lie within a container.
	ofPods    = regexp.MustCompile(`^spec\.(extensions\.helm\.charts\[\d+\]\.values|network\.(calico|kuberouter|kubeProxy))`)
	extraArg  = regexp.MustCompile(`^(.*)\.extraArgs\.-*([^.]+)$`)
	rawArg    = regexp.MustCompile(`^(.*)\.rawArgs\[\d+\]$`)
	issuedKey = regexp.MustCompile(`^pki/(etcd/|(ca|sa|admin|server|ccm|scheduler|k0s-api|konnectivity)\.|front-proxy-|apiserver-)`)
)

// named lists the files that the flags and the configuration name. k0s hands none of them to a joining controller.
// It leaves out those that k0s fetches or issues by itself.
func (own installation) named(dataDir string) (named backup.NamedFiles) {
	for _, flag := range own.flags {
		if name, value, _ := strings.Cut(flag, "="); strings.HasSuffix(name, "-extra-args") {
			named.AddFlags(name, []string{value})
		} else {
			named.Add(name, value)
		}
	}
	var programs []string
	rawArgs := map[string][]string{}
	backup.EachScalar(&own.config.document, "", func(at string, node *yaml.Node) {
		if match := rawArg.FindStringSubmatch(at); match != nil {
			programs = append(programs, match[1])
			rawArgs[match[1]] = append(rawArgs[match[1]], node.Value)
		} else if !ofPods.MatchString(at) {
			named.Add(extraArg.ReplaceAllString(at, "$1 --$2"), node.Value)
		}
	})
	for _, program := range slices.Compact(programs) {
		named.AddFlags(program, rawArgs[program])
	}
	return slices.DeleteFunc(named, func(n *backup.Named) bool {
		return issuedKey.MatchString(strings.TrimPrefix(n.Path, path.Clean(dataDir)+"/"))
	})
}
