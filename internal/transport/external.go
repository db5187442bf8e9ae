package transport

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/inventory"
)

// An externalConn runs each script as a process of this machine.
type externalConn struct{ route *Route }

func (r *Route) external() (Conn, error) {
	for t := &r.target; t != nil; t = t.Bastion {
		// ssh passes a bastion's name on to another ssh, with no "--" before it.
		if strings.HasPrefix(t.Address, "-") || strings.HasPrefix(t.User, "-") {
			return nil, fail(cluster.CauseLocal, "ssh would read %q as an option", t.User+"@"+t.Address)
		}
	}
	return externalConn{r}, nil
}

func (externalConn) Close() {}

// sshArgs are the options of ssh for this host. They override each setting of ssh_config that would break a script or skip a host key.
func (c externalConn) sshArgs(terminal bool) (args []string) {
	t, run := c.route.target, c.route.dialer.options
	options := map[string]string{"serveraliveinterval": strconv.Itoa(int(keepaliveInterval.Seconds())), "batchmode": "yes"}
	maps.Copy(options, t.Options)
	options["stricthostkeychecking"], options["requesttty"] = "yes", "no"
	options["remotecommand"], options["clearallforwardings"], options["controlmaster"] = "none", "yes", "no"
	if run.AcceptNewHostKeys {
		options["stricthostkeychecking"] = "accept-new"
	}
	if terminal {
		options["requesttty"], options["escapechar"] = "force", "none"
	}
	if run.KnownHosts != "" {
		options["userknownhostsfile"], options["globalknownhostsfile"] = `"`+run.KnownHosts+`"`, "none"
	}
	if t.Bastion != nil {
		options["proxyjump"] = jumpList(t.Bastion)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		args = append(args, "-o", name+"="+options[name])
	}
	if t.KeyPath != "" {
		args = append(args, "-i", expandHome(t.KeyPath))
	}
	if config := cmp.Or(t.ConfigPath, run.SSHConfig); config != "" {
		args = append(args, "-F", expandHome(config))
	}
	return append(args, userAndPortArgs(t)...)
}

func userAndPortArgs(t inventory.Connection) (args []string) {
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	return args
}

func jumpList(t *inventory.Connection) string {
	hop := t.Address
	if t.Port != 0 || strings.Contains(hop, ":") {
		hop = net.JoinHostPort(hop, strconv.Itoa(cmp.Or(t.Port, 22)))
	}
	if t.User != "" {
		hop = t.User + "@" + hop
	}
	if t.Bastion != nil {
		return jumpList(t.Bastion) + "," + hop
	}
	return hop
}

func (c externalConn) Run(ctx context.Context, script Script) (Output, error) {
	program, args := "sh", []string{"-c", "--"}
	if c.route.target.Transport == inventory.OpenSSH {
		program, args = "ssh", append(c.sshArgs(script.Terminal), "--", c.route.target.Address)
	} else {
		script.Terminal = false
	}
	select {
	case c.route.dialer.processes <- struct{}{}:
		defer func() { <-c.route.dialer.processes }()
	case <-ctx.Done():
		return Output{}, fail(cluster.CauseLocal, "too many ssh programs were running; lower --parallel")
	}
	running, abort := context.WithCancel(ctx)
	defer abort()
	x := newExchange(script, abort)
	stdin, feed, err := os.Pipe()
	if err != nil {
		return Output{}, fail(cluster.CauseLocal, "%v", err)
	}
	defer feed.Close()
	process := exec.CommandContext(running, program, append(args, x.command())...)
	process.Stdin, process.Stdout, process.Stderr = stdin, x, &x.stderr
	// A ProxyCommand may outlive ssh and hold its pipes open.
	process.WaitDelay = time.Second
	err = process.Start()
	_ = stdin.Close()
	if err != nil && ctx.Err() != nil {
		return Output{}, fail(cluster.CauseTimeout, "%s did not answer in time", c.route.target.Address)
	} else if err != nil {
		return Output{}, fail(cluster.CauseLocal, "cannot start %s: %v", program, err)
	}
	go func() {
		x.send(running, feed)
		if !script.Terminal {
			_ = feed.Close()
		}
	}()
	exit, _ := errors.AsType[*exec.ExitError](process.Wait())
	out, err := x.result(ctx)
	if err == nil && exit != nil && exit.ExitCode() == 255 {
		err = c.explainOpenSSH(string(out.Stderr))
	} else if ctx.Err() != nil && len(out.Stdout) == 0 {
		err = fail(cluster.CauseTimeout, "%s did not answer in time", c.route.target.Address)
	}
	return out, err
}

func (c externalConn) explainOpenSSH(stderr string) *Error {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	last := strings.TrimSpace(lines[len(lines)-1])
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(stderr, sign) })
	}
	cause := cluster.CauseGarbled
	switch {
	case mentions("IDENTIFICATION HAS CHANGED"):
		r := c.route
		if resolved, err := r.dialer.resolve(r.target); err == nil {
			r = resolved
		}
		return r.keyDiffers(r.target.Address, "")
	case mentions("Host key verification failed"):
		cause = cluster.CauseHostKey
	case mentions("Permission denied", "Too many authentication failures"):
		cause = cluster.CauseLogin
	case mentions("UNKNOWN port 65535"):
		return &Error{cluster.CauseBastion, "the ProxyCommand or ProxyJump failed: " + strings.TrimSpace(lines[0]), "Try `ssh -v` to the host."}
	case mentions("Could not resolve"):
		cause = cluster.CauseDNS
	case mentions("Connection refused"):
		cause = cluster.CauseRefused
	case mentions("timed out"):
		cause = cluster.CauseTimeout
	case mentions("No route to host", "unreachable"):
		cause = cluster.CauseRoute
	}
	return fail(cause, "ssh: %s", strings.TrimPrefix(last, "ssh: "))
}

func (c externalConn) Forward(ctx context.Context, address string) (net.Conn, error) {
	if c.route.target.Transport == inventory.Localhost {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	// The tunnel outlives ctx, which bounds only the dial; closing it ends ssh.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	process := exec.CommandContext(lifetime, "ssh", append(c.sshArgs(false), "-W", address, "--", c.route.target.Address)...)
	ours, theirs := net.Pipe()
	process.Stdin, process.Stdout, process.WaitDelay = theirs, theirs, 100*time.Millisecond
	if err := process.Start(); err != nil {
		end()
		return nil, err
	}
	go func() {
		_ = process.Wait()
		_ = theirs.Close()
	}()
	return tunnelConn{ours, end}, nil
}

type tunnelConn struct {
	net.Conn
	end func()
}

func (t tunnelConn) Close() error {
	t.end()
	return t.Conn.Close()
}
