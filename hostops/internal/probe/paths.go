package probe

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A PathRule says which of several candidates for a path wins: the first that applies.
//
// A probe needs its paths before it can answer, and must be one command. So the
// script only gathers the candidates, and the rule is sent along with it.
type PathRule struct {
	// Variable is the shell variable that is set. It is empty if no candidate applies.
	Variable   string
	Candidates []Candidate
}

// A Candidate is the value of the shell variable From, followed by Path.
type Candidate struct {
	// From is optional. If it is named and is empty, the candidate does not apply.
	From string
	Path string
	// If is optional, and is what must be true of the file.
	If FileTest
}

// A FileTest is an operator of test(1).
type FileTest string

// The tests that a candidate can be put to.
const (
	Exists     FileTest = "-e"
	Executable FileTest = "-x"
)

// PathScript defines a shell function that applies the rules in order, so that
// a rule can build on an earlier one. It starts no process.
func PathScript(function string, rules ...PathRule) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s() {\n", function)
	for _, rule := range rules {
		text.WriteString("chosen=''\n")
		for _, c := range rule.Candidates {
			text.WriteString(c.shell())
		}
		fmt.Fprintf(&text, "%s=$chosen\n", rule.Variable)
	}
	return text.String() + "}\n"
}

// shell calls `consider`, which is in helpers.sh.
func (c Candidate) shell() string {
	test := shellescape.Quote(string(c.If))
	if c.From == "" {
		return fmt.Sprintf("consider %s %s ''\n", test, shellescape.Quote(c.Path))
	}
	return fmt.Sprintf("consider %s \"$%s\" %s\n", test, c.From, shellescape.Quote(c.Path))
}
