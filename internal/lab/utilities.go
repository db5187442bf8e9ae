package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These do as much of their namesakes as muster's scripts ask for.

var errUsage = errors.New("the practice host does not have this form of the command")

func (p *process) id(context.Context) int {
	return p.print("%d", map[bool]int{true: 0, false: 1000}[p.root])
}

func (p *process) hostname(context.Context) int { return p.print("%s", p.host.Hostname()) }

func (p *process) hostnamectl(context.Context) int {
	name := p.args[len(p.args)-1]
	return p.change(func() int {
		return p.check(errors.Join(p.host.WriteFile("/etc/hostname", name+"\n"), p.host.SetHostname(name)))
	})
}

func (p *process) date(context.Context) int {
	now := time.Now()
	fields := strings.NewReplacer("+", "", "%s", fmt.Sprint(now.Unix()), "%z", "+0000", "%N", fmt.Sprintf("%09d", now.Nanosecond()))
	return p.print("%s", fields.Replace(p.args[len(p.args)-1]))
}

func (p *process) journal(context.Context) int { return p.output(p.input([]string{logFile})) }

func (p *process) sleep(ctx context.Context) int {
	d, err := time.ParseDuration(p.args[len(p.args)-1] + "s")
	pause(ctx, d)
	return p.check(err)
}

func (p *process) ip(context.Context) int {
	return p.print("1: lo    inet 127.0.0.1/8 scope host lo\n2: eth0    inet %s/24 scope global eth0", p.host.Address)
}

// FillDisk leaves the host a megabyte of free space.
func (h *Host) FillDisk() error { return h.WriteFile("/.full", "") }

func (p *process) df(context.Context) int {
	free := 40_000_000
	if p.host.exists("/.full") && !slices.Contains(p.args, "-Pi") {
		free = 1024
	}
	p.print("Filesystem 1024-blocks Used Available Capacity Mounted on")
	for range p.operands() {
		p.print("/dev/vda 50000000 %d %d 20%% /", 50_000_000-free, free)
	}
	return 0
}

// stat is stat -c with %Y, or with %Y %n for several files.
func (p *process) stat(context.Context) int {
	if slices.Contains(p.args, ":%a:%U:%G") {
		return p.check(errUsage)
	}
	files := p.args[len(p.args)-1:]
	withNames := slices.Contains(p.args, "%Y %n")
	if withNames {
		files = p.args[3:]
	}
	for _, name := range files {
		info, err := os.Stat(p.host.Path(name))
		if err != nil {
			return p.check(err)
		}
		p.print("%d%s", info.ModTime().Unix(), map[bool]string{true: " " + name}[withNames])
	}
	return 0
}

// du is du -sk.
func (p *process) du(context.Context) int {
	for _, name := range p.operands() {
		var size int64
		_ = filepath.Walk(p.host.Path(name), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				size += info.Size()
			}
			return err
		})
		p.print("%d\t%s", size>>10, name)
	}
	return 0
}

// input reads the files, or standard input if there are none.
func (p *process) input(files []string) (data []byte, err error) {
	if len(files) == 0 && p.stdin != nil {
		return io.ReadAll(p.stdin)
	}
	for _, name := range files {
		file, err := p.open(name, os.O_RDONLY)
		if err != nil {
			return data, err
		}
		content, err := io.ReadAll(file)
		if data = append(data, content...); errors.Join(err, file.Close()) != nil {
			return data, err
		}
	}
	return data, nil
}

func (p *process) output(data []byte, err error) int {
	_, _ = p.stdout.Write(data)
	return p.check(err)
}

func (p *process) cat(context.Context) int { return p.output(p.input(p.args[1:])) }

// cut is head -c N, tail -c N and tail -n N.
func (p *process) cut(ctx context.Context) int {
	if len(p.args) < 3 {
		return p.check(errUsage)
	}
	if files := p.args[3:]; len(files) > 1 {
		for i, name := range files {
			p.print("%s==> %s <==", strings.Repeat("\n", min(i, 1)), name)
			p.args = append(p.args[:3:3], name)
			p.cut(ctx)
		}
		return 0
	}
	data, err := p.input(p.args[3:])
	n, _ := strconv.Atoi(p.args[2])
	switch n = max(0, min(n, len(data))); {
	case p.args[0] == "head":
		data = data[:n]
	case p.args[1] == "-c":
		data = data[len(data)-n:]
	default:
		lines := slices.Collect(bytes.Lines(data))
		data = bytes.Join(lines[max(0, len(lines)-n):], nil)
	}
	return p.output(data, err)
}

func (p *process) tr(context.Context) int {
	if len(p.args) != 3 {
		return p.check(errUsage)
	}
	unescape := strings.NewReplacer(`\n`, "\n", `\0`, "\x00").Replace
	from, to := unescape(p.args[1]), unescape(p.args[2])
	if from == "-d" {
		from, to = to, ""
	}
	data, err := p.input(nil)
	for _, c := range []byte(from) {
		data = bytes.ReplaceAll(data, []byte{c}, []byte(to))
	}
	return p.output(data, err)
}

func (p *process) grep(context.Context) int {
	operands := p.operands()
	if len(operands) == 0 {
		return p.check(errUsage)
	}
	pattern, err := regexp.Compile(operands[0])
	if err != nil {
		return p.check(err)
	}
	data, _ := p.input(operands[1:])
	status := 1
	for line := range bytes.Lines(data) {
		if pattern.Match(line) == (p.args[1] == "-Ev") {
			continue
		}
		if status = 0; !strings.HasPrefix(p.args[1], "-") || !strings.Contains(p.args[1], "q") {
			_, _ = p.stdout.Write(line)
		}
	}
	return status
}

// digest is wc -c, od -tx1 and sha256sum.
func (p *process) digest(context.Context) int {
	if files := p.operands(); p.args[0] == "sha256sum" && len(files) > 0 {
		for _, name := range files {
			p.print("%x  %s", sha256.Sum256([]byte(p.host.readFile(name))), name)
		}
		return 0
	}
	data, err := p.input(p.operands())
	switch {
	case err != nil:
		return p.check(err)
	case p.args[0] == "wc":
		return p.print("%d", len(data))
	case p.args[0] == "od":
		return p.print(" % x", data)
	}
	return p.print("%x  -", sha256.Sum256(data))
}

func (p *process) base64(context.Context) int {
	data, err := p.input(p.operands())
	if !slices.Contains(p.args, "-d") {
		return p.output(base64.StdEncoding.AppendEncode(nil, data), err)
	}
	var decoded []byte
	for line := range bytes.FieldsSeq(data) {
		if err == nil {
			decoded, err = base64.StdEncoding.AppendDecode(decoded, line)
		}
	}
	return p.output(decoded, err)
}

// files is mkdir -p, rm -f, rm -rf, mv, cp -p, cp -a of a folder, and ln.
func (p *process) files(context.Context) int {
	var paths []string
	for _, name := range p.operands() {
		paths = append(paths, p.host.Path(name))
	}
	switch name := p.args[0]; {
	case !p.root:
		return p.check(os.ErrPermission)
	case name == "rm":
		for _, path := range paths {
			if _ = os.Remove(path); p.args[1] == "-rf" {
				_ = os.RemoveAll(path)
			}
		}
		return 0
	case name == "mkdir" && len(paths) == 1:
		return p.check(os.MkdirAll(paths[0], map[bool]os.FileMode{true: 0o700, false: 0o755}[p.private]))
	case name == "cp" && len(paths) == 2 && p.args[1] == "-a":
		return p.check(os.CopyFS(paths[1], os.DirFS(paths[0])))
	case name == "cp" && len(paths) == 2:
		return p.check(p.host.WriteFile(p.operands()[1], p.host.readFile(p.operands()[0])))
	case name == "mv" && len(paths) == 2 && strings.HasSuffix(paths[0], "/member"):
		return p.change(func() int { return p.check(os.Rename(paths[0], paths[1])) })
	case name == "mv" && len(paths) == 2:
		return p.check(os.Rename(paths[0], paths[1]))
	case name == "ln" && len(paths) == 2:
		return p.check(os.Link(paths[0], paths[1]))
	}
	return p.check(errUsage)
}
