package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"muster/internal/plan"
)

func readAll(t *testing.T, patterns ...string) string {
	t.Helper()
	var all strings.Builder
	for _, pattern := range patterns {
		paths, _ := filepath.Glob("../../" + pattern)
		for _, path := range paths {
			all.WriteString(read(t, path))
		}
	}
	return all.String()
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range everyCommand(Root()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has none", cmd.CommandPath())
		}
	}
}

func TestEveryCommandInTheManualAndTheHelpHasFlagsThatExist(t *testing.T) {
	text := readAll(t, "docs/*.md", "examples/*/*")
	for _, cmd := range everyCommand(Root()) {
		text += "\n" + cmd.Example
	}
	command := regexp.MustCompile(`(?m)^(?:\s*|ExecStart=/usr/bin/)muster ([a-z-]+ [^#\n]*-[^#\n]*)`)
	for _, m := range command.FindAllStringSubmatch(text, -1) {
		cmd, args, err := Root().Find(strings.Fields(m[1]))
		for _, arg := range args {
			if name, isFlag := strings.CutPrefix(arg, "--"); err != nil || isFlag && !offers(cmd, name) {
				t.Errorf("%s: no such command, or no %s", m[0], arg)
			}
		}
	}
}

// offers is false for a flag of another play, which is accepted only so that it can be refused by name.
func offers(cmd *cobra.Command, name string) bool {
	flag := cmd.Flag(name)
	return flag != nil && (!flag.Hidden || cmd.HasSubCommands())
}

func TestEachPlaysHelpHasItsOwnFlagsAndNoOthersAndFitsATerminal(t *testing.T) {
	for _, verb := range []string{"plan", "run"} {
		for _, play := range plan.Plays() {
			var help strings.Builder
			if exit := Run(t.Context(), []string{verb, string(play), "--help"}, Streams{Out: &help, Err: &help}); exit != ExitOK {
				t.Fatalf("%s %s: exit %d", verb, play, exit)
			}
			for _, flag := range plan.Flags() {
				if listed := regexp.MustCompile(`(?m)^ +` + flag.String() + ` `).MatchString(help.String()); listed != play.Takes(flag) {
					t.Errorf("the help of %s %s is wrong about %s", verb, play, flag)
				}
			}
			// The list of plays has the summaries.
			Run(t.Context(), []string{verb, "--help"}, Streams{Out: &help, Err: &help})
			for line := range strings.SplitSeq(help.String(), "\n") {
				if len(line) > 80 {
					t.Errorf("%s %s: too wide: %s", verb, play, line)
				}
			}
		}
	}
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	link := regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`)
	asAnchor := strings.NewReplacer(" ", "-", "'", "", ",", "", "?", "")
	for _, page := range append(pages, "../../README.md", "../../CHANGELOG.md") {
		for _, m := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if err != nil || m[2] != "" && !strings.Contains(asAnchor.Replace(strings.ToLower(read(t, target))), "#-"+m[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
		}
	}
}

func TestTheManualAndThePackageCommentsNameOnlyTestsThatExist(t *testing.T) {
	tests := readAll(t, "*/*_test.go", "*/*/*_test.go", "*/internal/*/*_test.go")
	text := readAll(t, "docs/*.md", "*/doc.go", "*/*/doc.go")
	// A name after "-run ^" may be a prefix.
	for _, m := range regexp.MustCompile(`[^^]\b((?:Test|Benchmark|Fuzz)[A-Z]\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(tests, "func "+m[1]+"(") {
			t.Errorf("there is no %s", m[1])
		}
	}
}
