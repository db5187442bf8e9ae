package ansible

import (
	"strings"
	"testing"

	"muster/inventory/internal/source"
)

func FuzzConfig(f *testing.F) {
	f.Add("[defaults]\nremote_user = a ; b\ninventory = x,y\n[ssh_connection]\nssh_args = -C\n  -J a\n")
	f.Add("[defaults]\nno value\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader := NewReader(source.NewLoader(source.Options{}))
		reader.parseConfig("ansible.cfg", text)
		for _, err := range reader.Errs {
			if err.Line < 1 || err.Line > 1+strings.Count(text, "\n") {
				t.Errorf("there is no such line: %v", err)
			}
		}
	})
}
