package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

const (
	notFoundStatus = 127
	killedStatus   = 137
)

// A process is one command on a host.
type process struct {
	host *Host
	user string
	root bool
	// private is set by umask 077.
	private        bool
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// A program returns its exit status.
type program func(p *process, ctx context.Context) int

// lookUp knows every program that a practice host has. None is the real one.
func (h *Host) lookUp(name string) program {
	missing := map[string]bool{
		"curl": h.spec.NoCurl, "sudo": h.spec.Doas, "doas": !h.spec.Doas, "k0s": !h.exists(k0sBinary),
		"systemctl": h.spec.OpenRC, "hostnamectl": h.spec.OpenRC, "rc-service": !h.spec.OpenRC, "rc-update": !h.spec.OpenRC,
	}
	if strings.HasPrefix(name, "/") && strings.HasPrefix(h.versionOf(name), "v1.") {
		return (*process).k0s
	}
	if strings.HasSuffix(name, "/bin/etcd") && h.exists(name) {
		return (*process).forceEtcd
	}
	if missing[name] {
		return nil
	}
	return programs()[name]
}

func programs() map[string]program {
	return map[string]program{
		"sh": (*process).sh, "sudo": (*process).sudo, "doas": (*process).sudo, "timeout": (*process).timeout, "which": (*process).which,
		"id": (*process).id, "hostname": (*process).hostname, "ip": (*process).ip, "date": (*process).date,
		"df": (*process).df, "sleep": (*process).sleep,
		"cat": (*process).cat, "head": (*process).cut, "tail": (*process).cut, "tr": (*process).tr, "grep": (*process).grep,
		"wc": (*process).digest, "od": (*process).digest, "sha256sum": (*process).digest,
		"base64": (*process).base64, "tar": (*process).tar,
		"stat": (*process).stat, "mkdir": (*process).files, "rm": (*process).files, "mv": (*process).files, "ln": (*process).files,
		"gzip": (*process).gunzip, "hostnamectl": (*process).hostnamectl, "cp": (*process).files,
		"curl": (*process).curl, "journalctl": (*process).journal, "k0s": (*process).k0s,
		"systemctl": (*process).service, "rc-service": (*process).service, "rc-update": (*process).service,
		"reboot": (*process).reboot, "uname": (*process).uname, "mktemp": (*process).mktemp,
		"chmod": (*process).succeed, "useradd": (*process).succeed, "sync": (*process).succeed,
		"du": (*process).du, "chown": (*process).succeed, "dd": (*process).dd, "/bin/kill": (*process).kill,
	}
}

func (p *process) exec(ctx context.Context, args []string) int {
	child := *p
	child.args = args
	run := p.host.lookUp(args[0])
	if run == nil {
		return p.fail(notFoundStatus, "sh: %s: not found", args[0])
	}
	return run(&child, ctx)
}

func (p *process) print(format string, args ...any) int {
	_, _ = fmt.Fprintf(p.stdout, format+"\n", args...)
	return 0
}

func (p *process) fail(status int, format string, args ...any) int {
	_, _ = fmt.Fprintf(p.stderr, format+"\n", args...)
	return status
}

// check turns an error into a status of 1.
func (p *process) check(err error) int {
	if err != nil {
		return p.fail(1, "%s: %v", path.Base(p.args[0]), err)
	}
	return 0
}

// option gives the value of a flag, written with a space or with =.
func (p *process) option(name string) (value string, given bool) {
	for i, arg := range p.args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value, true
		}
		if arg == name && i+1 < len(p.args) {
			return p.args[i+1], true
		}
	}
	return "", false
}

// operands are the arguments that are no flags.
func (p *process) operands() []string {
	return slices.DeleteFunc(slices.Clone(p.args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// interpret runs a script with every way out to the real machine replaced.
func (p *process) interpret(ctx context.Context, script string) int {
	parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "sh")
	if err != nil {
		return p.fail(2, "%v", err)
	}
	h := p.host
	stat := func(name string) (fs.FileInfo, error) {
		if name == "" {
			return nil, fs.ErrNotExist
		}
		return os.Stat(h.Path(name))
	}
	runner, err := interp.New(
		interp.Dir("/"), interp.Env(expand.ListEnviron("PATH=/usr/bin", "HOME=/")), interp.StdIO(p.stdin, p.stdout, p.stderr),
		interp.CallHandler(p.builtin),
		interp.OpenHandler(func(_ context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
			return p.open(name, flag)
		}),
		interp.StatHandler(func(_ context.Context, name string, _ bool) (fs.FileInfo, error) { return stat(name) }),
		interp.AccessHandler(func(_ context.Context, name string, _ interp.AccessMode) error {
			_, err := stat(name)
			return err
		}),
		interp.ReadDirHandler2(func(_ context.Context, name string) ([]fs.DirEntry, error) { return os.ReadDir(h.Path(name)) }),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc {
			return func(ctx context.Context, args []string) error {
				streams, child := interp.HandlerCtx(ctx), *p
				child.stdin, child.stdout, child.stderr = streams.Stdin, streams.Stdout, streams.Stderr
				if status := child.exec(ctx, args); status != 0 {
					return interp.ExitStatus(status) //nolint:gosec // It is below 256.
				}
				return nil
			}
		}))
	if err == nil {
		err = runner.Run(ctx, parsed)
	}
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		return int(status)
	} else if err != nil {
		return p.fail(2, "sh: %v", err)
	}
	return 0
}

// builtin replaces those of the interpreter that it lacks, or that would look
// at the real machine.
func (p *process) builtin(ctx context.Context, args []string) ([]string, error) {
	switch args[0] {
	case "command", "type":
		return []string{"which", args[len(args)-1]}, nil
	case "umask":
		p.private = args[len(args)-1] == "077"
		return []string{"true"}, nil
	case "return":
		// The interpreter's bare return gives 0, not the last status as POSIX has it.
		return append(args, strconv.Itoa(interp.HandlerCtx(ctx).LastExitStatus))[:2], nil
	case "kill":
		return []string{"/bin/kill"}, nil
	case "trap":
		return []string{"true"}, nil
	}
	return args, nil
}

type memoryFile struct {
	io.Reader
	io.Writer
}

func (memoryFile) Close() error { return nil }

func (p *process) open(name string, flag int) (io.ReadWriteCloser, error) {
	mode := os.FileMode(0o644)
	switch {
	case name == "/dev/null":
		return memoryFile{strings.NewReader(""), io.Discard}, nil
	case name == "/proc/uptime":
		uptime := p.host.cluster.fleet.uptime()
		if p.host.exists(apiDown) {
			uptime += time.Hour
		}
		return memoryFile{strings.NewReader(fmt.Sprintf("%.2f 0.00\n", uptime.Seconds())), io.Discard}, nil
	case !p.root && (flag != os.O_RDONLY && path.Dir(name) != "/var/tmp" || strings.Contains(name, "/pki/")):
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	case p.private:
		mode = 0o600
	}
	file, err := os.OpenFile(p.host.Path(name), flag, mode)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.Unwrap(err)}
	}
	return file, nil
}

func (p *process) sh(ctx context.Context) int {
	script, given := p.option("-c")
	if !given {
		text, _ := io.ReadAll(p.stdin)
		script, p.stdin = string(text), nil
	}
	return p.interpret(ctx, script)
}

func (p *process) sudo(ctx context.Context) int {
	i := slices.IndexFunc(p.args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if p.host.spec.NoSudo || i < 0 {
		return p.fail(1, "%s is not in the sudoers file.", p.user)
	}
	p.root = true
	return p.exec(ctx, p.args[1+i:])
}

func (p *process) timeout(ctx context.Context) int {
	args := p.args[1:]
	if len(args) > 2 && args[0] == "-s" {
		args = args[2:]
	}
	seconds, err := strconv.Atoi(append(args, "")[0])
	if err != nil || len(args) < 2 {
		return p.fail(125, "usage: timeout [-s SIGNAL] SECONDS COMMAND")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	if status := p.exec(ctx, args[1:]); ctx.Err() == nil {
		return status
	}
	return killedStatus
}

func (p *process) which(context.Context) int {
	if name := p.args[len(p.args)-1]; p.host.lookUp(name) != nil {
		return p.print("%s", name)
	}
	return 1
}
