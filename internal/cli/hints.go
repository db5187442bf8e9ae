package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"muster/internal/plan"
)

// hintFor returns advice for a common mistake on the command line whose own error is misleading, or "".
func hintFor(args []string, err error) string {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	if len(args) == 0 {
		return ""
	}
	verb, rest := args[0], args[1:]
	switch {
	case slices.Contains(plan.Plays(), plan.Play(verb)):
		return "that is a play; try `muster run " + verb + "`"
	case verb == "explain" && len(rest) > 0 && slices.Contains(plan.Plays(), plan.Play(rest[0])):
		return "that is a play; `muster plan " + rest[0] + "` shows what it would do, and changes nothing"
	case verb == "run" && says("unknown flag: --out"):
		return "to keep a plan for review, use `muster plan` with --out"
	case says(`unexpected argument "v1.`) || says(`unexpected argument "1.`):
		return "for several versions, repeat --target-version or put commas between them"
	case says(`unexpected argument "http`):
		return "a webhook's URL goes in --webhook-file or " + webhookVariable
	case verb == "watch" && says("missing port"):
		return "write the address too, as in 127.0.0.1:9797, or :9797 for every interface"
	case says("unexpected argument") && slices.ContainsFunc(rest, func(arg string) bool { return plan.Play(arg).TakesMember() }):
		return "a member is named with --member"
	case verb == "plan" && says("--output") && slices.ContainsFunc(rest, func(arg string) bool { return filepath.Ext(arg) == ".json" }):
		return "-o is the format; --out names the file"
	case verb == "audit" && says("unknown flag: --out"):
		return "-o is the format, and --save writes what was seen to a file"
	case verb == "plan" && says("unknown flag: --save"):
		return "--out names the plan's file"
	case verb == "inventory" && says("unknown flag: --known-hosts"):
		return "inventory connects to nothing, and checks no host key"
	case verb == "plan" && says("--dry-run"):
		return "`muster plan` changes nothing in any case"
	case says("unknown flag: --webhook"):
		return "audit, run, apply and watch take a webhook's URL from --webhook-file or " + webhookVariable
	case says("no inventory that muster knows") && says(".json"):
		return "a plan goes to `muster show` or `muster apply`, and a file from `audit --save` to --from"
	case says("of kind Observations"):
		return "--from takes a file from `audit --save`, and -i an inventory"
	}
	return ""
}
