package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
			if name, isFlag := strings.CutPrefix(arg, "--"); err != nil || isFlag && cmd.Flags().Lookup(name) == nil {
				t.Errorf("%s: no such command, or no %s", m[0], arg)
			}
		}
	}
}

func TestTheHelpAndTheSchemaListEveryPlay(t *testing.T) {
	for _, play := range plan.Plays() {
		if !regexp.MustCompile(`(?m)^  ` + string(play) + `\s`).MatchString(playsHelp) {
			t.Errorf("playsHelp lacks %s", play)
		}
		// The plays that can lose data are never taken from an inventory.
		if listed := strings.Contains(readAll(t, "docs/fleet.schema.json"), `"`+string(play)+`"`); listed == play.LosesData() {
			t.Errorf("docs/fleet.schema.json is wrong about %s", play)
		}
	}
}

// The manual's table is generated from the distributions themselves.
func TestTheHelpSaysWhichDistributionsHaveEachPlay(t *testing.T) {
	asInTable := strings.NewReplacer("Plays for every distribution", "all", "For ", "", " and ", ", ")
	for group := range strings.SplitSeq(playsHelp, "\n\n") {
		title, lines, _ := strings.Cut(group, ":\n")
		for _, m := range regexp.MustCompile(`(?m)^  (\S+)`).FindAllStringSubmatch(lines, -1) {
			if row := "| `" + m[1] + "` | " + asInTable.Replace(title) + " |"; !strings.Contains(readAll(t, "docs/plays.md"), row) {
				t.Errorf("docs/plays.md has no row %s", row)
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

func TestTheManualNamesOnlyTestsThatExist(t *testing.T) {
	tests := readAll(t, "*/*_test.go", "*/*/*_test.go", "*/internal/*/*_test.go")
	for _, m := range regexp.MustCompile("`((?:Test|Benchmark|Fuzz)\\w+)`").FindAllStringSubmatch(readAll(t, "docs/*.md"), -1) {
		if !strings.Contains(tests, "func "+m[1]+"(") {
			t.Errorf("there is no %s", m[1])
		}
	}
}
