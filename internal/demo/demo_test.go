package demo

import (
	"bytes"
	"strings"
	"testing"
)

func TestTheDemoEndsWithAHealthyFleet(t *testing.T) {
	var out bytes.Buffer
	cmd := Command()
	cmd.SetArgs([]string{"demo"})
	cmd.SetOut(&out)
	cmd.SetErr(new(bytes.Buffer))
	if err := cmd.ExecuteContext(t.Context()); err != nil || !strings.Contains(out.String(), "corrupted-removal") ||
		!strings.Contains(out.String(), "learner-stuck") || !strings.Contains(out.String(), "majority-lost") ||
		!strings.HasSuffix(out.String(), "no findings.\n") {
		t.Errorf("%v:\n%s", err, &out)
	}
}
