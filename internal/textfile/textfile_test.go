package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadHonoursAMarkAndRefusesOnlyANUL(t *testing.T) {
	for saved, want := range map[string]string{
		"key\n":                    "key\n",
		"\ufeffkey\n":              "key\n",
		"\xff\xfek\x00\n\x00":      "k\n",
		"\xfe\xff\x00k\x00\n":      "k\n",
		"p\xe4ss\n":                "p\xe4ss\n",
		"# a comment\nk\x00\n\x00": "read secret: line 2 is not text; save it as UTF-8",
	} {
		dir := t.TempDir() + string(filepath.Separator)
		if err := os.WriteFile(dir+"secret", []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		text, err := Read(dir + "secret")
		got := string(text)
		if err != nil {
			got = strings.ReplaceAll(err.Error(), dir, "")
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", saved, got, want)
		}
	}
}
