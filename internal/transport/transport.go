// Package transport runs a shell script on a host: over its own SSH client,
// through the OpenSSH program, or on this machine.
package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"muster/cluster"
)

// Script is a POSIX shell script. It travels on the standard input of `sh`, so
// the login shell does not matter, and nothing in it shows in a process list.
type Script struct {
	// Text is the script, in parts that are sent one after another.
	Text [][]byte
	// Terminal gives the script a terminal, for sudo's requiretty.
	Terminal bool
	// Limit caps each output stream, in bytes.
	Limit int
	// Input, if set, is the script's standard input. Text then travels as an argument, so it
	// must be one line without a secret, a single quote, a backslash or an exclamation mark.
	Input io.Reader
	// Divert, if set, is put in front of the standard output, and may take a file out of it.
	Divert func(rest io.Writer) io.Writer
}

// Output is what a script printed. It may be partial if Run failed.
type Output struct {
	Stdout, Stderr []byte
	// Unsent is set if the connection failed before any of the script was sent.
	Unsent bool
}

// Conn is an open way to a host.
type Conn interface {
	// Run waits for the script or for ctx. After an error the connection is
	// spent, and the script may still be running on the host.
	Run(ctx context.Context, script Script) (Output, error)
	// Forward connects to an address as seen from the host.
	Forward(ctx context.Context, address string) (net.Conn, error)
	Close()
}

// Error is a failure with its stage and the next thing to try.
type Error struct {
	Cause           cluster.Cause
	Message, Remedy string
}

func (e *Error) Error() string { return e.Message }

var remedies = map[cluster.Cause]string{
	cluster.CauseDNS:     "Check the spelling of the address, or give it a HostName in ssh_config.",
	cluster.CauseRoute:   "Check your VPN and routes, or name a bastion.",
	cluster.CauseRefused: "Check the port, and that sshd runs there.",
	cluster.CauseTimeout: "Check that the host is up and that no firewall drops SSH, or raise --timeout.",
	cluster.CauseHostKey: "Log in once with ssh and compare the fingerprint, or pass --accept-new-host-keys.",
	cluster.CauseHostKeyChanged: "The host may have been rebuilt, or another may be in its place. " +
		"Confirm the new key by another way, then remove the old one with `ssh-keygen -R`.",
	cluster.CauseLogin:   "Check the user and the key; `ssh-add -l` shows what the agent holds.",
	cluster.CauseGarbled: "Check that `echo true | ssh HOST sh` works for this user.",
	cluster.CauseLocal:   "Mend that on this machine and try again.",
}

func fail(cause cluster.Cause, format string, args ...any) *Error {
	return &Error{Cause: cause, Message: fmt.Sprintf(format, args...), Remedy: remedies[cause]}
}

var errTooLong = errors.New("output too long")

// capped is a buffer that a host cannot fill without end.
type capped struct {
	data  bytes.Buffer
	limit int
	// full is called once the limit is passed.
	full func()
	over bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.data.Len()+len(p) > c.limit {
		c.over = true
		c.full()
		return 0, errTooLong
	}
	return c.data.Write(p)
}
