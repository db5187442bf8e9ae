package k0s

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func TestACopyIsPutInPlaceOnlyWithTheRightHashAndVersion(t *testing.T) {
	const copied = "#!/bin/sh\necho v1.34.3\n"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(copied)))
	for _, test := range []struct {
		sum, version, want string
		files              int
	}{{sum, "v1.34.3", copied, 2}, {"0" + sum, "v1.34.3", "old", 1}, {sum, "v1.35.5", "old", 1}} {
		dir := t.TempDir()
		binary := filepath.Join(dir, "k0s")
		for path, content := range map[string]string{binary: "old", filepath.Join(dir, "upload"): copied} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		found := scripttest.Run(t, script.Job{
			Inputs: script.Inputs{
				"upload": filepath.Join(dir, "upload"), "binary": binary, "sum": test.sum, "version": test.version, "stamp": "now", "limit": "30",
			},
			Privileged:   change.FilesScript + installScript + "ask placed place_binary",
			Unprivileged: scripttest.WithoutSudo,
		})
		got, _ := os.ReadFile(binary)
		files, _ := os.ReadDir(dir)
		if string(got) != test.want || len(files) != test.files || (found["placed"].Exit == 0) != (test.want == copied) {
			t.Errorf("%+v leaves %q among %v, and exits %d", test, got, files, found["placed"].Exit)
		}
	}
}
