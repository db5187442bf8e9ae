package lab

import (
	"context"
	"slices"
	"strings"
)

// service is systemctl, rc-service and rc-update, for k0scontroller alone.
func (p *process) service(ctx context.Context) int {
	h, words := p.host, p.operands()
	unit := slices.IndexFunc(words, func(word string) bool { return strings.TrimSuffix(word, ".service") == "k0scontroller" })
	if slices.Contains(words, "daemon-reload") {
		return p.change(func() int { return 0 })
	}
	if slices.Contains(words, "reboot") {
		return p.reboot(ctx)
	}
	if unit < 0 || len(words) != 2 {
		return p.fail(5, "Unit not found.")
	}
	verb, installed := words[1-unit], h.commandLine() != nil
	switch {
	case verb == "show":
		return p.showUnit(installed)
	case verb == "cat":
		return p.output(p.input([]string{systemdUnit}))
	case verb == "status" || verb == "is-active":
		p.print("%s", map[bool]string{true: "active", false: "inactive"}[h.Running()])
		return map[bool]int{true: 0, false: 3}[h.Running()]
	case !installed:
		return p.fail(5, "Failed to %s k0scontroller.service: Unit k0scontroller.service not found.", verb)
	case !p.root:
		return p.fail(4, "Failed to %s k0scontroller.service: Access denied", verb)
	}
	return p.change(func() int {
		switch verb {
		case "start":
			h.Start()
		case "stop":
			h.Stop()
		case "restart":
			h.Stop()
			h.Start()
		case "enable", "add":
			return p.check(h.WriteFile(h.bootLink(), ""))
		case "disable", "del":
			h.remove(h.bootLink())
		default:
			return p.check(errUsage)
		}
		return 0
	})
}

// reboot leaves SSH connections open, which a real one does not.
func (p *process) reboot(context.Context) int {
	h := p.host
	return p.change(func() int {
		h.Stop()
		h.remove("/run")
		err := h.boot()
		if h.Enabled() {
			h.Start()
		}
		return p.check(err)
	})
}

func (p *process) showUnit(installed bool) int {
	if !installed {
		return p.print("MainPID=0\nLoadState=not-found\nActiveState=inactive\nUnitFileState=")
	}
	pid, state := 0, "inactive"
	if r := p.host.current(); r != nil {
		pid, state = r.pid, "active"
	}
	return p.print("MainPID=%d\nExecStart={ path=%s ; argv[]=%s ; ignore_errors=no ; pid=%[1]d }\n"+
		"LoadState=loaded\nActiveState=%[4]s\nUnitFileState=%s",
		pid, k0sBinary, strings.Join(p.host.commandLine(), " "), state,
		map[bool]string{true: "enabled", false: "disabled"}[p.host.Enabled()])
}
