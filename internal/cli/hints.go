package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/internal/plan"
	"muster/plays"
)

// flagHints are for a flag that another verb has. The key is the verb and the flag, or the flag alone for any verb.
var flagHints = map[string]string{
	"run --out":               "to keep a plan for review, use `muster plan` with --out",
	"audit --out":             "-o is the format, and --save writes what was seen to a file",
	"plan --save":             "--out names the plan's file",
	"plan --dry-run":          "`muster plan` changes nothing in any case",
	"inventory --known-hosts": "inventory connects to nothing, and checks no host key",
	"--webhook":               webhookHint,
	"--webhook-url":           webhookHint,
	"--webhook-file":          webhookHint,
}

const webhookHint = "audit, run, apply, backup and watch take a webhook's URL from --webhook-file or " + webhookVariable

// explainFlagError adds advice to the error for a common slip.
func explainFlagError(cmd *cobra.Command, err error) error {
	verb, _, _ := strings.Cut(strings.TrimPrefix(cmd.CommandPath(), "muster "), " ")
	var hint string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		flag := "--" + unknown.GetSpecifiedName()
		hint = cmp.Or(flagHints[verb+" "+flag], flagHints[flag])
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if verb == "plan" && invalid.GetFlag().Name == "output" && filepath.Ext(invalid.GetValue()) == ".json" {
			hint = "-o is the format; --out names the file"
		}
	}
	return fmt.Errorf("%w; see `%s --help`\n%s", err, cmd.CommandPath(), hint)
}

// argumentHint guesses what was meant by an argument too many, or is empty.
func argumentHint(cmd *cobra.Command, argument string) string {
	_, err := plays.ParseTarget(argument)
	switch isVersion := err == nil; {
	case isVersion:
		return "for several versions, repeat --target-version or put commas between them"
	case cmd.Name() == "backup":
		return "the place follows --to; to list, verify or prune, the command is `muster backups`"
	case strings.HasPrefix(argument, "http"):
		return webhookHint
	case plan.Play(cmd.Name()).Takes(plan.FlagMember):
		return "a member is named with --member"
	}
	return ""
}
