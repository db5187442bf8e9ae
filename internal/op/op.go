// Package op is the operations that plays asks for and hostops carries out.
//
// An operation holds all that its command needs. The plan shows its Text, and
// hostops runs the command lines that the same methods give, so that what is
// reviewed and what is run cannot drift apart. The package does no I/O.
package op

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// An Op is one step's work on one host.
type Op interface {
	// Text is the work as a person would type it there, as root. What no single
	// command does is described after a #.
	Text() string
}

// Commands is an Op that is nothing but command lines, run in order until one
// fails. hostops carries out any such Op, and needs no code for a new one.
type Commands interface {
	Op
	Commands() []Argv
	// Seconds limits each of the commands.
	Seconds() int
}

// Argv is a program and its arguments. No shell ever splits or expands them.
type Argv []string

func (a Argv) String() string { return shellescape.QuoteCommand(a) }

func inOrder(commands ...Argv) string {
	texts := make([]string, len(commands))
	for i, command := range commands {
		texts[i] = command.String()
	}
	return strings.Join(texts, " && ")
}

// An Order is a guard's permission for an operation, and says how to confirm it.
type Order struct {
	Op Op
	// Effect says, for the receipt, what has been achieved once the step is confirmed.
	Effect string
	// Within is how long the cluster may take to show that effect.
	Within Limit
	// Observable is false if the command's own answer is the only evidence of the
	// effect, so that nothing can confirm a command that has failed.
	Observable bool
	// Refusal is the code to report if the operation fails with [ErrBlocked].
	Refusal string
}

// A Limit names a timeout. The executor knows how long each one is.
type Limit int

// The limits.
const (
	// Election also covers the five seconds in which etcd declines a removal.
	Election Limit = iota
	// Rollout covers an operator's restart of etcd or of the API server.
	Rollout
	// Startup covers a start of a controller. --wait sets it.
	Startup
	// Provisioning covers the replacement or the reboot of a machine. --wait sets it.
	Provisioning
)

// Result is what an operation says of itself. It is valid beside an error too.
type Result struct {
	Change Change
	// Detail is added to the receipt: a checksum, or where old files are kept.
	Detail string
}

// Change says what an operation did to the cluster.
type Change int

// The kinds of change.
const (
	// Changed is also the answer where that is unknown.
	Changed Change = iota
	// Harmless is work that changes no cluster, such as a snapshot or a check.
	Harmless
	// AlreadyDone is work that was found to have been done.
	AlreadyDone
)

// After any error other than these two and a [*HeldError], the result of an operation is unknown.
var (
	// ErrDeclined marks a change that is known not to have happened, and may be
	// accepted shortly: etcd refuses removals for five seconds after a peer reconnects.
	ErrDeclined = errors.New("declined for now")
	// ErrBlocked marks a precaution that has failed, with the cluster unchanged.
	// Use [Blocked] to make one.
	ErrBlocked = errors.New("blocked")
)

// Blocked marks err as [ErrBlocked] and keeps its text. It passes nil through.
func Blocked(err error) error {
	if err == nil {
		return nil
	}
	return blockedError{err}
}

type blockedError struct{ error }

func (e blockedError) Unwrap() []error { return []error{e.error, ErrBlocked} }

// Wait sends no command. The executor observes the cluster until the step is confirmed.
type Wait struct {
	// ForNewMember has the executor give up early on a member that stops advancing.
	ForNewMember bool
}

// Text is empty.
func (Wait) Text() string { return "" }

func describe(format string, args ...any) string { return "# " + fmt.Sprintf(format, args...) }

// Each is the work of one step on several hosts. The jobs of one host run in order, and the hosts at once.
type Each []Job

// A Job is an operation with its host.
type Job struct {
	Host cluster.HostID
	Op   Op
}

// Text gives each command once, since most hosts have the same.
func (o Each) Text() string {
	var texts []string
	for _, job := range o {
		if text := job.Op.Text(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "; ")
}
