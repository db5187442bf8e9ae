package testbed

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

//go:embed machine_root.sh
var systemScript string

// systemDir holds the system that machines boot. It takes a minute to install,
// so it is kept for later runs, under a name that changes with the script.
func systemDir() string {
	return fmt.Sprintf("/var/tmp/muster-testbed-system-%.6x", sha256.Sum256([]byte(systemScript)))
}

func installSystem() error {
	if _, err := os.Stat(systemDir()); err == nil {
		return nil
	}
	partial := fmt.Sprint(systemDir(), ".", os.Getpid())
	defer os.RemoveAll(partial)
	// debootstrap mounts /proc in the new system, and its own namespace takes that away again.
	if _, err := output(exec.Command("unshare", "--mount", "sh", "-c", systemScript, "install", partial)); err != nil {
		return err
	}
	// Tests that run beside these may have installed the same system meanwhile.
	if err := os.Rename(partial, systemDir()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
