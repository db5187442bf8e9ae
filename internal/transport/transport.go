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
)

// Kind is the means of reaching a host.
type Kind int

// The kinds of transport.
const (
	Native Kind = iota
	OpenSSH
	Local
)

// Target is a host as the user wrote it. Empty fields come from ssh_config.
type Target struct {
	Kind    Kind
	Address string
	Port    int
	User    string
	KeyPath string
	// HostKey, in authorized_keys form, is trusted instead of known_hosts.
	HostKey string
	Bastion *Target
	// AsOperator and NeedsProxy are as in the inventory's Connection.
	AsOperator, NeedsProxy bool
	// ConfigPath and Options are for OpenSSH. Option names are lower-case.
	ConfigPath string
	Options    map[string]string
}

// Script is a POSIX shell script. It travels on the standard input of `sh`, so
// the login shell does not matter, and nothing in it shows in a process list.
type Script struct {
	Text []byte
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

// Cause is the stage at which reaching a host failed.
type Cause string

// The causes of an Error.
const (
	DNS            Cause = "dns"
	NoRoute        Cause = "route"
	Refused        Cause = "refused"
	Timeout        Cause = "timeout"
	HostKey        Cause = "host-key"
	HostKeyChanged Cause = "host-key-changed"
	Login          Cause = "login"
	Bastion        Cause = "bastion"
	Garbled        Cause = "garbled"
	// LocalFault is a fault on this machine, which says nothing about the host.
	LocalFault Cause = "local"
)

// Error is a failure with its stage and the next thing to try.
type Error struct {
	Cause           Cause
	Message, Remedy string
}

func (e *Error) Error() string { return e.Message }

var remedies = map[Cause]string{
	DNS:     "Check the spelling of the address, or give it a HostName in ssh_config.",
	NoRoute: "Check your VPN and routes, or name a bastion.",
	Refused: "Check the port, and that sshd runs there.",
	Timeout: "Check that the host is up and that no firewall drops SSH, or raise --timeout.",
	HostKey: "Log in once with ssh and compare the fingerprint, or pass --accept-new-host-keys.",
	HostKeyChanged: "The host may have been rebuilt, or another may be in its place. " +
		"Confirm the new key by another way, then remove the old one with `ssh-keygen -R`.",
	Login:      "Check the user and the key; `ssh-add -l` shows what the agent holds.",
	Garbled:    "Check that `echo true | ssh HOST sh` works for this user.",
	LocalFault: "Mend that on this machine and try again.",
}

func fail(cause Cause, format string, args ...any) *Error {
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
