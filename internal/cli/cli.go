// Package cli is muster's command line: flags and wiring, one file per verb.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"muster/cluster"
	"muster/internal/notify"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/internal/store"
)

// Exit is a process's exit status. Scripts depend on these values; 2 is left
// to Go's panics.
type Exit int

// The exit statuses.
const (
	ExitOK         Exit = 0
	ExitUsage      Exit = 1
	ExitFindings   Exit = 3
	ExitIncomplete Exit = 4
	ExitRefused    Exit = 5
	ExitStopped    Exit = 6
)

// Streams are a command's standard input and outputs.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// An app is one invocation.
type app struct {
	Streams
	exit Exit
	// interrupted is closed when the run is told to stop.
	interrupted <-chan struct{}
	// webhook is nil unless one is named. title is the command, which begins each message.
	webhook *notify.Webhook
	title   string
	// log is set by the commands that reach hosts.
	log hclog.Logger
	// asking is held during a password prompt, so that the progress bar does not draw over it.
	asking sync.Mutex
}

// raise sets the exit status if when is true, unless a more serious one is set already.
func (a *app) raise(when bool, exit Exit) {
	weight := map[Exit]int{ExitIncomplete: 1, ExitFindings: 2, ExitRefused: 3, ExitStopped: 4}
	if when && weight[exit] > weight[a.exit] {
		a.exit = exit
	}
}

// tell writes a line for the person at the terminal.
func (a *app) tell(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, cluster.Printable(fmt.Sprintf(format, args...)))
}

// suggest writes a sentence to stderr, and below it a muster command that can be pasted.
func (a *app) suggest(lead, verb string, args []string) {
	_ = report.Suggestion(a.Err, lead, shellescape.QuoteCommand(append([]string{"muster", verb}, args...)))
}

func (a *app) warn(message string) {
	if a.log != nil {
		a.log.Warn(cluster.Printable(message))
	} else {
		a.tell("muster: %s", message)
	}
}

// Run runs one command. If ctx ends during a repair, the current step is finished first.
func Run(ctx context.Context, args []string, streams Streams) Exit {
	a := &app{Streams: streams, interrupted: ctx.Done()}
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return a.exit
	}
	if errors.Is(err, context.Canceled) || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		a.tell("muster: interrupted; nothing was changed")
		return ExitIncomplete
	}
	for line := range strings.Lines(withoutSecrets(err.Error(), args)) {
		if line = strings.TrimSpace(line); line != "" {
			a.tell("muster: %s", line)
		}
	}
	if len(args) > 0 && plan.Play(args[0]).Exists() {
		a.tell("muster: that is a play; try `muster run %s`", args[0])
	}
	if !errors.Is(err, errNotConfirmed) {
		a.postFailure(ctx, err)
	}
	switch {
	case a.exit != ExitOK:
		return a.exit
	case errors.Is(err, plan.ErrUnseen), errors.Is(err, store.ErrUnavailable):
		return ExitIncomplete
	}
	return ExitUsage
}

// Root returns the command tree, for manual pages and completions.
func Root() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "muster",
		Short: "Find and repair etcd membership faults across a fleet, over SSH",
		Long: `muster takes the roll call of etcd on every controller of a fleet, over SSH,
and repairs what is wrong by a plan that you can review first.

Exit status:
  0  healthy, or done
  1  bad usage or input
  3  findings
  4  something could not be seen
  5  something was refused; in a run, all else was carried out
  6  stopped after a change began

MUSTER_INVENTORY and MUSTER_SSH_CONFIG are the defaults of -i and --ssh-config.`,
		Example: `  muster audit -i fleet.yaml
  muster run repair-cr -i fleet.yaml --dry-run`,
		Version: buildVersion(), SilenceUsage: true, SilenceErrors: true, DisableAutoGenTag: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	root.SetFlagErrorFunc(explainFlagError)
	addGroup(root, "Find what is wrong:", a.inventory(), a.audit(), a.explain(), a.whatIf(), a.report())
	addGroup(root, "Repair and maintain:", a.plan(), a.show(), a.apply(), a.run(), a.history())
	addGroup(root, "Run unattended:", a.backup(), a.backups(), a.watch())
	root.AddCommand(a.version())
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	giveExamples(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// giveExamples adds examples to the help and completion commands, which cobra makes without any.
func giveExamples(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  muster help plan"
		case "completion":
			cmd.Example = "  source <(muster completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  muster completion " + shell.Name()
			}
		}
	}
}

// arguments accepts from least to most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the usage is `%s`", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; the usage is `%s`, with -i before each inventory, and globs in quotes\n%s",
				args[most], cmd.UseLine(), argumentHint(cmd, args[most]))
		}
		return nil
	}
}
