package script

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/transport"
	"muster/inventory"
)

// MaxOutput is the most bytes that are read from a host at once.
const MaxOutput = 4 << 20

// A Session runs jobs on one host, one at a time, and reconnects as needed.
type Session struct {
	Dialer *Dialer
	host   inventory.Host
	conn   transport.Conn
	// terminal and password are what sudo on this host has been found to need.
	terminal bool
	password string
}

// Close drops the connection. The next job opens a new one.
func (s *Session) Close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// Read runs a job that changes nothing, within the dialer's timeout.
func (s *Session) Read(ctx context.Context, job Job) (Answers, *cluster.Failure) {
	return s.run(ctx, s.Dialer.Timeout, job)
}

// ReadLonger is [Session.Read] for a job that is given more time on top.
func (s *Session) ReadLonger(ctx context.Context, more time.Duration, job Job) (Answers, *cluster.Failure) {
	return s.run(ctx, s.Dialer.Timeout+more, job)
}

// run returns the answers so far even with a failure.
func (s *Session) run(ctx context.Context, limit time.Duration, job Job) (Answers, *cluster.Failure) {
	for {
		found, failure := s.runOnce(ctx, limit, job)
		if failure != nil || !found.Has("denied") {
			return found, failure
		}
		// Nothing has run as root, so trying again is safe even for a change.
		if failure := s.negotiateSudo(string(found["denied"].Stdout)); failure != nil {
			return found, failure
		}
	}
}

// negotiateSudo prepares the terminal or password that sudo asked for, or says
// why it cannot. A password is tried once, so that a wrong one locks no account.
func (s *Session) negotiateSudo(refusal string) *cluster.Failure {
	failure := &cluster.Failure{
		Cause:   cluster.CauseSudo,
		Message: "cannot become root: " + LastLine([]byte(refusal)),
		Remedy:  "Log in as root, or let this user run sh through sudo or doas.",
	}
	switch {
	case strings.Contains(refusal, "must have a tty") && !s.terminal:
		s.terminal = true
		return nil
	case s.password != "" && strings.Contains(refusal, "password"):
		failure.Message = "sudo did not accept the password"
		failure.Remedy = "Check the password for this host."
	case strings.Contains(refusal, "password is required") || strings.Contains(refusal, "authentication is required"):
		password, err := s.Dialer.SudoPassword()
		if err == nil && password != "" {
			s.password = password
			return nil
		}
		failure.Remedy = "Run muster on a terminal to be asked for the password, or pass --sudo-password-file."
	}
	return failure
}

func (s *Session) runOnce(ctx context.Context, limit time.Duration, job Job) (Answers, *cluster.Failure) {
	var route *transport.Route
	var err error
	fresh := s.conn == nil
	// Finding the route may ask for a passphrase, so it is outside the time limit.
	if fresh {
		route, err = s.Dialer.Transport.Route(s.host.Connection)
		if err != nil {
			return nil, failureOf(err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if fresh {
		s.conn, err = route.Dial(ctx)
		if err != nil {
			return nil, failureOf(err)
		}
	}
	mark := rand.Text()
	sent := transport.Script{Text: job.Render(mark, s.password), Terminal: s.terminal, Limit: MaxOutput}
	if job.divert != nil {
		sent.Divert = func(rest io.Writer) io.Writer { return job.divert(mark, rest) }
	}
	out, err := s.conn.Run(ctx, sent)
	found := ParseAnswers(mark, out.Stdout, out.Stderr)
	if ranToEnd(found) {
		return found, nil
	}
	s.Close()
	if out.Unsent && !fresh {
		// The connection died while it was idle, so even a change is safe to send again.
		return s.runOnce(ctx, limit, job)
	}
	if err != nil {
		return found, failureOf(err)
	}
	return found, cutShort(mark, found, out.Stdout, out.Stderr)
}

func ranToEnd(found Answers) bool {
	rootPartEnded := !found.Has("elevating") || found.Has("root-done") || found.Has("denied")
	return found.Has("done") && rootPartEnded
}

// cutShort explains a script that ended early on a connection that worked.
func cutShort(mark string, found Answers, stdout, stderr []byte) *cluster.Failure {
	message := "the script was cut short"
	said := LastLine(stderr)
	if len(found) == 0 {
		message = "logged in, but the host did not run the script"
		said = cmp.Or(said, LastLine(stdout))
	}
	if said != "" && !strings.Contains(said, mark) {
		message += ": " + said
	}
	return &cluster.Failure{
		Cause:   cluster.CauseGarbled,
		Message: message,
		Remedy:  "Check that `echo true | ssh HOST sh` works for this user.",
	}
}

// A Forwarder opens a TCP connection from the host to an address.
type Forwarder func(ctx context.Context, address string) (net.Conn, error)

// Forwarder is bound to the connection of the last job. Another goroutine may
// therefore use it while the session closes or reconnects.
func (s *Session) Forwarder() Forwarder {
	if s.conn == nil {
		return func(context.Context, string) (net.Conn, error) {
			return nil, errors.New("the connection to the host is closed")
		}
	}
	return s.conn.Forward
}

func failureOf(err error) *cluster.Failure {
	failure := &cluster.Failure{Cause: cluster.CauseLocal, Message: Printable(err.Error())}
	if known, ok := errors.AsType[*transport.Error](err); ok {
		failure.Cause = known.Cause
		failure.Remedy = known.Remedy
	}
	return failure
}
