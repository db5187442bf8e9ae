package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A machine's systemd and kubelet take the cgroup that they start in for the root.
// So each machine has one of its own in every hierarchy, beneath one for the whole
// run, which is removed at the end.
const cgroupsVariable = "MUSTER_TESTBED_CGROUPS"

const cgroupRoot = "/sys/fs/cgroup"

func inheritedCgroups() []string { return strings.Split(os.Getenv(cgroupsVariable), "\n") }

// ownCgroups makes the cgroups of the whole run.
func ownCgroups(name string) ([]string, error) {
	// With only cgroup v2, a group that has processes cannot hand controllers down. The root can.
	if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil {
		return newCgroups([]string{cgroupRoot}, name)
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var parents []string
	for line := range strings.Lines(string(memberships)) {
		// A line is "4:memory:/path", "9:name=systemd:/path" or "0::/path".
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy := strings.TrimPrefix(fields[1], "name=")
		if hierarchy == "" {
			hierarchy = "unified"
		}
		parent := filepath.Join(cgroupRoot, hierarchy, fields[2])
		if _, err := os.Stat(parent); err == nil {
			parents = append(parents, parent)
		}
	}
	return newCgroups(parents, name)
}

// newCgroups makes a child of each parent, which may use all that its parent may.
func newCgroups(parents []string, name string) (made []string, err error) {
	const script = `cd "$0"
		if [ -e cgroup.controllers ] && [ "$0" != ` + cgroupRoot + ` ]; then
			sed 's/[a-z_]\+/+&/g' cgroup.controllers >cgroup.subtree_control
		fi
		mkdir "$1"
		if [ -e cpuset.cpu_exclusive ]; then
			cat cpuset.cpus >"$1/cpuset.cpus"
			cat cpuset.mems >"$1/cpuset.mems"
		fi`
	for _, parent := range parents {
		made = append(made, filepath.Join(parent, name))
		if _, err := output(exec.Command("sh", "-ec", script, parent, name)); err != nil {
			return made, err
		}
	}
	return made, nil
}

// removeCgroups tries for a while, since processes that were killed take a moment to leave.
func removeCgroups(cgroups []string) (err error) {
	const script = `for _ in $(seq 100); do
			[ -e "$0" ] || exit 0
			find "$0" -depth -type d -delete || sleep 0.1
		done
		exit 1`
	for _, cgroup := range cgroups {
		if _, failed := output(exec.Command("sh", "-c", script, cgroup)); failed != nil {
			err = errors.Join(err, fmt.Errorf("the tests left a cgroup behind: %w", failed))
		}
	}
	return err
}
