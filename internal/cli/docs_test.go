package cli

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"muster/plays"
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
	for _, m := range regexp.MustCompile(`(?m)^(?:\s*|ExecStart=/usr/bin/)muster ([a-z-]+ [^#\n]*-[^#\n]*)`).FindAllStringSubmatch(text, -1) {
		cmd, args, err := Root().Find(strings.Fields(m[1]))
		for _, arg := range args {
			if name, isFlag := strings.CutPrefix(arg, "--"); err != nil || isFlag && cmd.Flags().Lookup(name) == nil {
				t.Errorf("%s: no such command, or no %s", m[0], arg)
			}
		}
	}
}

func TestTheHelpAndTheSchemaListEveryPlay(t *testing.T) {
	for _, play := range plays.Plays() {
		if !regexp.MustCompile(`(?m)^  ` + string(play) + `\s`).MatchString(playsHelp) {
			t.Errorf("playsHelp lacks %s", play)
		}
		if !strings.Contains(readAll(t, "docs/fleet.schema.json"), `"`+string(play)+`"`) {
			t.Errorf("docs/fleet.schema.json lacks %s", play)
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
