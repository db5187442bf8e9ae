package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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

// testdata/contract.txt only ever grows. The struct tags in it are the JSON fields.
func TestNothingThatWasPromisedIsGoneOrChanged(t *testing.T) {
	offered := []string{fmt.Sprintf("exit ok=%d usage=%d findings=%d incomplete=%d refused=%d stopped=%d",
		ExitOK, ExitUsage, ExitFindings, ExitIncomplete, ExitRefused, ExitStopped)}
	for _, cmd := range everyCommand(Root()) {
		offered = append(offered, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			offered = append(offered, cmd.CommandPath()+" --"+f.Name)
			if f.Shorthand != "" {
				offered = append(offered, cmd.CommandPath()+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	metric := regexp.MustCompile(`describe\("(\w+)", "[^"]*"(.*)\)`)
	for _, m := range metric.FindAllStringSubmatch(read(t, "../report/metrics.go"), -1) {
		offered = append(offered, "metric muster_"+m[1]+m[2])
	}
	for _, explanation := range plays.Explanations() {
		offered = append(offered, "finding "+string(explanation.Code))
	}
	for _, play := range plays.Plays() {
		offered = append(offered, "play "+string(play))
	}
	offered = append(offered, goContract(t)...)
	promised := strings.Split(strings.TrimSpace(read(t, "testdata/contract.txt")), "\n")
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("broken: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(offered, promised...))))
	if *extend {
		if err := os.WriteFile("testdata/contract.txt", []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("new: %s (if it is to be kept for good, run this test with -extend)", line)
		}
	}
}
