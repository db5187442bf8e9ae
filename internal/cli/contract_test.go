package cli

import (
	"encoding"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/agent"
	"muster/internal/plan"
	"muster/plays"
)

var extend = flag.Bool("extend", false, "add what is new to testdata/contract.txt")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

// testdata/contract.txt lists what users' scripts may rely on. An addition fails nothing, and -extend records it.
func TestNothingThatWasPromisedIsGone(t *testing.T) {
	names := slices.Concat(commandLines(), metrics(t), codes(t))
	keys, documented := jsonKeys(t)
	promised := strings.Split(strings.TrimSpace(read(t, "testdata/contract.txt")), "\n")
	for _, line := range promised {
		if !slices.Contains(names, line) && !slices.Contains(keys, line) {
			t.Errorf("gone: %s", line)
		}
	}
	if *extend {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, names, documented))))
		if err := os.WriteFile("testdata/contract.txt", []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func commandLines() []string {
	lines := []string{fmt.Sprintf("exit ok=%d usage=%d findings=%d incomplete=%d refused=%d stopped=%d",
		ExitOK, ExitUsage, ExitFindings, ExitIncomplete, ExitRefused, ExitStopped)}
	for _, cmd := range everyCommand(Root()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, cmd.CommandPath()+" --"+f.Name)
			if f.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	return lines
}

func metrics(t *testing.T) (lines []string) {
	t.Helper()
	metric := regexp.MustCompile(`describe\("(\w+)", "[^"]*"(.*)\)`)
	for _, m := range metric.FindAllStringSubmatch(read(t, "../report/metrics.go"), -1) {
		lines = append(lines, "metric muster_"+m[1]+m[2])
	}
	return lines
}

func codes(t *testing.T) (lines []string) {
	t.Helper()
	for _, explanation := range plays.Explanations() {
		lines = append(lines, "finding "+string(explanation.Code))
	}
	for _, explanation := range plan.RefusalExplanations {
		lines = append(lines, "refusal "+string(explanation.Code))
	}
	for _, play := range plan.Plays() {
		lines = append(lines, "play "+string(play))
	}
	// muster has no use for a list of actions or of outcomes, so those are read from their declarations.
	source := readAll(t, "plays/internal/*/*.go", "plays/internal/*/*/*.go", "internal/plan/*.go")
	for _, m := range regexp.MustCompile(`\b(Action|Outcome) += "([a-z0-9-]+)"`).FindAllStringSubmatch(source, -1) {
		lines = append(lines, strings.ToLower(m[1])+" "+m[2])
	}
	return lines
}

var documents = map[agent.Kind]reflect.Type{
	agent.KindInventory:    reflect.TypeFor[agent.Listing](),
	agent.KindAudit:        reflect.TypeFor[agent.Audit](),
	agent.KindPlan:         reflect.TypeFor[agent.Plan](),
	agent.KindResult:       reflect.TypeFor[agent.Result](),
	agent.KindHistory:      reflect.TypeFor[agent.History](),
	agent.KindBackups:      reflect.TypeFor[agent.Backups](),
	agent.KindBackupRecord: reflect.TypeFor[agent.BackupRecord](),
	agent.KindBackupList:   reflect.TypeFor[agent.BackupList](),
	agent.KindPruning:      reflect.TypeFor[agent.Pruning](),
	agent.KindDrill:        reflect.TypeFor[agent.Drill](),
	agent.KindWhatIf:       reflect.TypeFor[agent.WhatIf](),
	agent.KindChanges:      reflect.TypeFor[agent.Changes](),
	agent.KindObservations: reflect.TypeFor[agent.Observations](),
}

// jsonKeys lists the keys of every document, as in "json Audit clusters[].hosts[].address".
// A key is documented if its kind's row in docs/scripts.md has each name on its path.
func jsonKeys(t *testing.T) (all, documented []string) {
	t.Helper()
	manual := read(t, "../../docs/scripts.md")
	for kind, document := range documents {
		row := regexp.MustCompile("(?m)^\\| `" + string(kind) + "` \\|.*").FindString(manual)
		shown := strings.ReplaceAll(row, "[]", "") + "`apiVersion` `kind` `digest` `clusters`"
		for _, path := range keyPaths(document, "") {
			line := fmt.Sprintf("json %s %s", kind, path)
			all = append(all, line)
			names := strings.Split(strings.ReplaceAll(path, "[]", ""), ".")
			if !slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(shown, "`"+name+"`") }) {
				documented = append(documented, line)
			}
		}
	}
	return all, documented
}

func keyPaths(of reflect.Type, path string) (paths []string) {
	switch {
	case of.Kind() == reflect.Pointer:
		return keyPaths(of.Elem(), path)
	case of.Kind() == reflect.Slice:
		return keyPaths(of.Elem(), path+"[]")
	case of.Kind() != reflect.Struct || of.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return nil
	}
	for _, field := range reflect.VisibleFields(of) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			key := strings.TrimPrefix(path+"."+name, ".")
			paths = slices.Concat(paths, []string{key}, keyPaths(field.Type, key))
		}
	}
	return paths
}
