package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/agent"
	"muster/hostops"
	"muster/internal/plan"
	"muster/internal/store"
)

const sshConfigVariable = "MUSTER_SSH_CONFIG"

// connectFlags are those of every command that reaches hosts.
type connectFlags struct {
	fleetFlags
	flags *pflag.FlagSet

	options                          agent.Options
	settle                           time.Duration
	passwordFile, stateDir, logLevel string
	logJSON                          bool
}

func (c *connectFlags) register(a *app, cmd *cobra.Command) {
	c.fleetFlags.register(cmd)
	cmd.PersistentPreRun = func(*cobra.Command, []string) { c.startLog(a) }
	c.flags = cmd.Flags()
	connect := &c.options.Connect
	parsedFlag(cmd, &c.options.Parallel, "parallel", "number",
		"hosts to read at once (default: to suit the open-file limit)", plan.NumberFrom(1))
	parsedFlag(cmd, &connect.Timeout, "timeout", "time",
		fmt.Sprintf("time limit for reading one host, and for a bucket that makes no progress (default %v)", hostops.DefaultTimeout),
		plan.DurationFrom(100*time.Millisecond))
	parsedFlag(cmd, &c.settle, "settle", "time",
		"how long to watch a learner before calling it stuck (default 15s, or 5m if it may be removed without --member)",
		plan.DurationFrom(0))
	c.flags.StringVar(&connect.KnownHosts, "known-hosts", "", "the only known_hosts `file` to use")
	sshConfigFlag(cmd, &connect.SSHConfig)
	c.flags.BoolVar(&connect.AcceptNewHostKeys, "accept-new-host-keys", false, "record unknown host keys; a changed one is never accepted")
	c.flags.StringVar(&c.passwordFile, "sudo-password-file", "", "`file` whose first line is the sudo password")
	stateDirFlag(cmd, &c.stateDir)
	choiceFlag(cmd, &c.logLevel, "log-level", "", "lowest level to log", "info", "trace", "debug", "warn", "error", "off")
	c.flags.BoolVar(&c.logJSON, "log-json", false, "log JSON lines")
}

func (c *connectFlags) storeOptions() store.Options {
	return store.Options{Timeout: c.options.Connect.Timeout}
}

// settleOr returns --settle if it was given, and otherwise the command's default.
func (c *connectFlags) settleOr(usual time.Duration) time.Duration {
	if c.flags.Changed("settle") {
		return c.settle
	}
	return usual
}

func sshConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "ssh-config", "", "the only ssh_config `file` to use (default $"+sshConfigVariable+")")
	*path = os.Getenv(sshConfigVariable)
}

func checkSSHConfig(path string) error {
	if path == os.Getenv(sshConfigVariable) {
		return checkReadable(sshConfigVariable, path)
	}
	return checkReadable("--ssh-config", path)
}

func stateDirFlag(cmd *cobra.Command, dir *string) {
	folderFlag(cmd, dir, "state-dir",
		"folder for the journal, saved plans, downloads and the backups of upgrades (default ~/.local/state/muster)")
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

// repeatable returns the flags that a suggested command needs to reach the same hosts.
func (c *connectFlags) repeatable() []string {
	words := slices.Concat(repeatedFlag("-i", c.paths), repeatedFlag("--group", c.reading.Groups))
	if len(words) == 0 {
		words = []string{"-i", "INVENTORY"}
	}
	connect := c.options.Connect
	return slices.Concat(words,
		givenFlag("--user", c.reading.User), givenFlag("--identity-file", c.reading.IdentityFile),
		givenFlag("--known-hosts", connect.KnownHosts), givenFlag("--ssh-config", connect.SSHConfig),
		givenFlag("--sudo-password-file", c.passwordFile), givenFlag("--state-dir", c.stateDir),
		repeatedFlag("--decrypt-key", connect.BackupKeys))
}

func (c *connectFlags) startLog(a *app) {
	timeFormat := time.TimeOnly
	if c.logJSON {
		timeFormat = time.RFC3339
	}
	a.log = hclog.New(&hclog.LoggerOptions{
		Level: hclog.LevelFromString(c.logLevel), JSONFormat: c.logJSON, Output: a.Err, TimeFormat: timeFormat,
	})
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
	knownHostsErr := checkReadable("--known-hosts", connect.KnownHosts)
	if connect.AcceptNewHostKeys && errors.Is(knownHostsErr, fs.ErrNotExist) {
		// The file is created when the first key is accepted.
		knownHostsErr = nil
	}
	err := cmp.Or(checkSSHConfig(connect.SSHConfig), knownHostsErr)
	for _, key := range connect.BackupKeys {
		err = cmp.Or(err, checkReadable("--decrypt-key", key))
	}
	if err != nil {
		return options, err
	}
	if c.passwordFile != "" {
		if connect.SudoPassword, err = firstLine(c.passwordFile); err != nil {
			return options, fmt.Errorf("--sudo-password-file: %w", err)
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
