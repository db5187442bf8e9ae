package hostops

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/transport"
	"muster/inventory"
)

const maxOutput = 4 << 20

// A session runs jobs on one host, one at a time, and reconnects as needed.
type session struct {
	dialer *Dialer
	host   inventory.Host
	conn   transport.Conn
	// terminal and password are what sudo on this host has been found to want.
	terminal bool
	password string
}

func (s *session) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// run returns the answers so far even with a failure.
func (s *session) run(ctx context.Context, limit time.Duration, j job) (answers, *cluster.Failure) {
	for {
		found, failure := s.runOnce(ctx, limit, j)
		if failure != nil || !found.has("denied") {
			return found, failure
		}
		// Nothing has run as root, so trying again is safe even for a change.
		if failure := s.appease(string(found["denied"].stdout)); failure != nil {
			return found, failure
		}
	}
}

// appease finds what sudo wants, or says why it cannot be had. A password is
// tried once, so that a wrong one locks no account.
func (s *session) appease(refusal string) *cluster.Failure {
	failure := &cluster.Failure{
		Cause: cluster.CauseSudo, Message: "cannot become root: " + lastLine([]byte(refusal)),
		Remedy: "Log in as root, or let this user run sh through sudo or doas.",
	}
	switch {
	case strings.Contains(refusal, "must have a tty") && !s.terminal:
		s.terminal = true
		return nil
	case s.password != "" && strings.Contains(refusal, "password"):
		failure.Message, failure.Remedy = "sudo did not accept the password", "Check the password for this host."
	case strings.Contains(refusal, "password is required") || strings.Contains(refusal, "authentication is required"):
		if password, err := s.dialer.sudoPassword(); err == nil && password != "" {
			s.password = password
			return nil
		}
		failure.Remedy = "Run muster on a terminal to be asked for the password, or pass --sudo-password-file."
	}
	return failure
}

func (s *session) runOnce(ctx context.Context, limit time.Duration, j job) (answers, *cluster.Failure) {
	var route *transport.Route
	var err error
	fresh := s.conn == nil
	if fresh {
		if route, err = s.dialer.transport.Route(targetOf(s.host.Connection)); err != nil {
			return nil, failureOf(err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if fresh {
		if s.conn, err = route.Dial(ctx); err != nil {
			return nil, failureOf(err)
		}
	}
	mark := rand.Text()
	out, err := s.conn.Run(ctx, transport.Script{Text: j.render(mark, s.password), Terminal: s.terminal, Limit: maxOutput})
	found := parseAnswers(mark, out.Stdout, out.Stderr)
	if found.has("done") && (!found.has("elevating") || found.has("root-done") || found.has("denied")) {
		return found, nil
	}
	s.close()
	if out.Unsent && !fresh {
		// The connection died while it was idle, so even a change is safe to send anew.
		return s.runOnce(ctx, limit, j)
	}
	if err != nil {
		return found, failureOf(err)
	}
	message, said := "the script was cut short", lastLine(out.Stderr)
	if len(found) == 0 {
		message, said = "logged in, but the host did not run the script", cmp.Or(said, lastLine(out.Stdout))
	}
	if said != "" && !strings.Contains(said, mark) {
		message += ": " + said
	}
	return found, &cluster.Failure{Cause: cluster.CauseGarbled, Message: message, Remedy: "Check that `echo true | ssh HOST sh` works for this user."}
}

func (s *session) forward(ctx context.Context, address string) (net.Conn, error) {
	if s.conn == nil {
		return nil, errors.New("the connection to the host is closed")
	}
	return s.conn.Forward(ctx, address)
}

func failureOf(err error) *cluster.Failure {
	failure := &cluster.Failure{Cause: cluster.CauseLocal, Message: printable(err.Error())}
	if known, ok := errors.AsType[*transport.Error](err); ok {
		failure.Cause, failure.Remedy = cluster.Cause(known.Cause), known.Remedy
	}
	return failure
}
