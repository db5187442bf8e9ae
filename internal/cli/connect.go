package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/agent"
	"muster/hostops"
)

// connectFlags are those of every command that reaches hosts.
type connectFlags struct {
	fleetFlags
	flags *pflag.FlagSet

	options                        agent.Options
	settle                         time.Duration
	passwordFile, stateDir, logged string
	logJSON                        bool
}

func (c *connectFlags) register(a *app, cmd *cobra.Command) {
	c.fleetFlags.register(cmd)
	cmd.PersistentPreRun = func(*cobra.Command, []string) { c.startLog(a) }
	c.flags = cmd.Flags()
	connect := &c.options.Connect
	parsedFlag(cmd, &c.options.Parallel, "parallel", "number",
		"hosts to read at once (default: to suit the open-file limit)", numberFrom(1))
	parsedFlag(cmd, &connect.Timeout, "timeout", "time",
		fmt.Sprintf("limit for one host's probe (default %v)", hostops.DefaultTimeout), durationFrom(100*time.Millisecond))
	parsedFlag(cmd, &c.settle, "settle", "time", "how long to watch a learner (default 15s; 5m to remove one unnamed)", durationFrom(0))
	c.flags.StringVar(&connect.KnownHosts, "known-hosts", "", "the only known_hosts `file` to use")
	c.flags.StringVar(&connect.SSHConfig, "ssh-config", "", "the only ssh_config `file` to use")
	c.flags.BoolVar(&connect.AcceptNewHostKeys, "accept-new-host-keys", false, "record unknown host keys; a changed one is never accepted")
	c.flags.StringVar(&c.passwordFile, "sudo-password-file", "", "`file` whose first line is the sudo password")
	stateDirFlag(cmd, &c.stateDir)
	choiceFlag(cmd, &c.logged, "log-level", "", "least level to log", "info", "trace", "debug", "warn", "error", "off")
	c.flags.BoolVar(&c.logJSON, "log-json", false, "log JSON lines")
}

// settleOr gives --settle, or the default for the job at hand.
func (c *connectFlags) settleOr(usual time.Duration) time.Duration {
	if c.flags.Changed("settle") {
		return c.settle
	}
	return usual
}

func stateDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "state-dir", "", "`folder` for the journal and saved plans (default ~/.local/state/muster)")
}

func stateFolder(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "muster"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for the journal (%w); pass --state-dir", err)
	}
	return filepath.Join(home, ".local", "state", "muster"), nil
}

// repeatable are the flags that a suggested command needs to reach the same hosts.
func (c *connectFlags) repeatable() []string {
	var words []string
	for _, path := range c.paths {
		words = append(words, "-i", path)
	}
	for _, group := range c.groups {
		words = append(words, "--group", group)
	}
	if len(words) == 0 {
		words = []string{"-i", "INVENTORY"}
	}
	for _, name := range []string{"known-hosts", "ssh-config", "sudo-password-file", "state-dir"} {
		if c.flags.Changed(name) {
			words = append(words, "--"+name, c.flags.Lookup(name).Value.String())
		}
	}
	return words
}

func (c *connectFlags) startLog(a *app) {
	a.log = hclog.New(&hclog.LoggerOptions{
		Level: hclog.LevelFromString(c.logged), JSONFormat: c.logJSON, Output: a.Err, TimeFormat: timeFormat(c.logJSON),
	})
}

func timeFormat(forMachines bool) string {
	if forMachines {
		return time.RFC3339
	}
	return time.TimeOnly
}

func (c *connectFlags) agent(a *app) (*agent.Agent, error) {
	options, err := c.agentOptions(a)
	if err != nil {
		return nil, err
	}
	if a.log.IsInfo() {
		options.Progress = a.progress(c.logJSON)
	}
	return agent.New(options), nil
}

// agentOptions checks the files that the flags name, so that a mistyped path is
// one error and not a failure on every host.
func (c *connectFlags) agentOptions(a *app) (agent.Options, error) {
	options := c.options
	connect := &options.Connect
	for flag, path := range map[string]string{"--ssh-config": connect.SSHConfig, "--known-hosts": connect.KnownHosts} {
		_, err := os.ReadFile(path)
		toBeMade := flag == "--known-hosts" && connect.AcceptNewHostKeys && errors.Is(err, fs.ErrNotExist)
		if path != "" && err != nil && !toBeMade {
			return options, fmt.Errorf("%s: %w; check the path", flag, err)
		}
	}
	if c.passwordFile != "" {
		var err error
		if connect.SudoPassword, err = firstLine(c.passwordFile); err != nil {
			return options, fmt.Errorf("--sudo-password-file: %w; check the path", err)
		}
		if connect.SudoPassword == "" {
			return options, fmt.Errorf("--sudo-password-file: the first line of %s is empty; put the password there", c.passwordFile)
		}
	}
	connect.Logger = a.log
	if a.interactive() {
		connect.AskSecret = a.askSecret
	}
	return options, nil
}
