package probe

import (
	"strings"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// ReadUnmounted reads what mounts.sh found.
func ReadUnmounted(found script.Answers) (mounts []cluster.Mount) {
	for line := range strings.Lines(string(found["unmounted"].Stdout)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(fields) > 1 {
			mounts = append(mounts, cluster.Mount{
				Point: script.Printable(fields[0]), ListedIn: script.Printable(fields[1]), Manual: len(fields) > 2,
			})
		}
	}
	return mounts
}
