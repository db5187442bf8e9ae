package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/internal/store"
	"muster/plays"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func (c choice[T]) String() string { return string(*c.value) }
func (choice[T]) Type() string     { return "word" }

func (c choice[T]) words() []string {
	words := make([]string, len(c.allowed))
	for i, word := range c.allowed {
		words[i] = string(word)
	}
	return words
}

func (c choice[T]) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.allowed, T(text)) {
		return fmt.Errorf("use one of %s", strings.Join(c.words(), ", "))
	}
	*c.value = T(text)
	return nil
}

// choiceFlag adds a flag whose default is the first allowed word.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, short, usage string, allowed ...T) {
	*value = allowed[0]
	c := choice[T]{value, allowed}
	cmd.Flags().VarP(c, name, short, usage+": "+strings.Join(c.words(), ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp))
}

// parsed is a flag with its own parser.
type parsed[T any] struct {
	value *T
	parse func(string) (T, error)
	kind  string
	text  string
}

func (p *parsed[T]) String() string { return p.text }
func (p *parsed[T]) Type() string   { return p.kind }

func (p *parsed[T]) Set(text string) (err error) {
	p.text = text
	*p.value, err = p.parse(text)
	return err
}

func parsedFlag[T any](cmd *cobra.Command, value *T, name, kind, usage string, parse func(string) (T, error)) {
	cmd.Flags().Var(&parsed[T]{value: value, parse: parse, kind: kind}, name, usage)
}

func outputFlag(cmd *cobra.Command, format *report.Format, allowed []report.Format) {
	choiceFlag(cmd, format, "output", "o", "format", allowed...)
}

func clusterFlag(cmd *cobra.Command, globs *[]string) {
	cmd.Flags().StringArrayVar(globs, "cluster", nil, "only the cluster with this `name` or glob; repeats")
}

func excludeFlag(cmd *cobra.Command, globs *[]string) {
	cmd.Flags().StringArrayVar(globs, "exclude", nil, "leave out the cluster with this `name` or glob; repeats")
}

// targetFlag adds --target-version, which may be repeated or given a list with commas.
func targetFlag(cmd *cobra.Command, targets *[]plays.Target) {
	usage := "say whether each cluster is ready for this k0s version, such as v1.35.5; repeat it for an upgrade in several steps"
	parsedFlag(cmd, targets, "target-version", "version", usage, func(text string) ([]plays.Target, error) {
		all := *targets
		for word := range strings.SplitSeq(text, ",") {
			version, err := plays.ParseTarget(strings.TrimSpace(word))
			if err != nil {
				return nil, err
			}
			all = append(all, version)
		}
		return all, nil
	})
}

func commandsFlag(cmd *cobra.Command, commands *bool) {
	cmd.Flags().BoolVar(commands, "commands", false, "show every step of the plan in full, with its command")
}

func certWarningFlag(cmd *cobra.Command, warning *time.Duration) {
	parsedFlag(cmd, warning, "cert-warning", "days", "report certificates that expire within this time (default 30d)",
		plan.DaysFrom(time.Hour))
}

func folderFlag(cmd *cobra.Command, folder *string, name, usage string) {
	parsedFlag(cmd, folder, name, "folder", usage, func(text string) (string, error) { return text, plan.CheckFolder(text) })
}

func placeFlag(cmd *cobra.Command, place *store.Place, name, usage string) {
	parsedFlag(cmd, place, name, "place", usage, func(text string) (store.Place, error) { return store.Place(text), plan.CheckPlace(text) })
}

// staleBackupFlags adds the flags that turn backup-stale on.
func staleBackupFlags(cmd *cobra.Command, place *store.Place, maxAge *time.Duration) {
	placeFlag(cmd, place, "backups", "report each cluster without a recent backup in this folder or s3://BUCKET/PREFIX")
	parsedFlag(cmd, maxAge, "backup-max-age", "time", "how old a backup may be (default 26h)", func(text string) (time.Duration, error) {
		if strings.HasSuffix(text, "d") {
			return plan.DaysFrom(time.Hour)(text)
		}
		return plan.DurationFrom(time.Second)(text)
	})
}

var errMaxAgeAlone = errors.New("--backup-max-age needs --backups")

func shardFlag(cmd *cobra.Command, shard *agent.Shard) {
	parsedFlag(cmd, shard, "shard", "I/N", "audit only part I of N of the clusters, counted from 0", agent.ParseShard)
}
