package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// PutBinary replaces the k0s on disk, as an upgrade does before it restarts.
func (h *Host) PutBinary(version string) error {
	return errors.Join(h.WriteFile(k0sBinary, Binary(version)), os.Chmod(h.Path(k0sBinary), 0o755))
}

// install does as k0s's manual says.
func (h *Host) install(withToken bool) error {
	flags := []string{"--config=/etc/k0s/k0s.yaml", "--data-dir=" + h.spec.DataDir}
	if withToken {
		flags = append(flags, "--token-file=/etc/k0s/token")
	}
	return errors.Join(h.PutBinary(h.cluster.spec.Version), h.installService(flags), h.Configure("etcd"))
}

// installService does what `k0s install controller` does.
func (h *Host) installService(flags []string) error {
	args := strings.Join(append([]string{"controller"}, flags...), " ")
	unitPath, unit := systemdUnit, fmt.Sprintf("[Service]\nExecStart=%s %s\nRestart=always\n", k0sBinary, args)
	if h.spec.OpenRC {
		unitPath, unit = openRCUnit, fmt.Sprintf("#!/sbin/openrc-run\nsupervisor=supervise-daemon\ncommand=%q\ncommand_args=\"'%s' \"\n",
			k0sBinary, strings.ReplaceAll(args, " ", "' '"))
	}
	return errors.Join(h.WriteFile(unitPath, unit), h.WriteFile(h.bootLink(), ""))
}

func (p *process) install() int {
	config, _ := p.option("--config")
	if p.host.commandLine() != nil {
		return p.fail(1, "Error: failed to install controller service: Init already exists")
	}
	if err := p.host.validate(config); err != nil {
		return p.fail(1, "Error: invalid node config: %v", err)
	}
	return p.check(p.host.installService(p.args[slices.Index(p.args, "controller")+1:]))
}

func (p *process) uname(context.Context) int { return p.print("x86_64") }

func (p *process) mktemp(context.Context) int {
	name := strings.TrimRight(p.args[len(p.args)-1], "X") + rand.Text()
	p.print("%s", name)
	return p.check(p.host.WriteFile(name, ""))
}

// succeed stands for the programs whose work no practice host shows.
func (*process) succeed(context.Context) int { return 0 }

// Binary is the content of a k0s of that version, which only a practice host can run.
func Binary(version string) string { return "#!/bin/false " + version }

func (h *Host) versionOf(binary string) string {
	return strings.TrimPrefix(h.readFile(binary), Binary(""))
}
