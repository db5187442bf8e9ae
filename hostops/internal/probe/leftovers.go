package probe

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// These are the only names that count as muster's own, since cleanup deletes what has one.
var (
	setAside = regexp.MustCompile(`^/.*[^/]\.muster-(\d{8}T\d{6})(\.\d{3})?Z$`)
	saved    = regexp.MustCompile(strings.Join([]string{
		`^/.*/(muster-snapshots|muster/snapshots)/before-(removing|restoring)-[0-9a-f]+\.db(\.part)?$`,
		`^/.*/(muster-new|muster-new\.part|muster-copy|\.[^/]+\.muster-new(\.part)?)$`,
		`^` + op.EtcdCopy + `(\.part)?$`,
		`^(` + op.KeptFolder + `|` + op.KeptBrokenFolder + `)/\d{8}T\d{6}Z(\.part)?$`,
		`^/var/lib/muster/machines/[^/]+\.json$`,
		`^/var/tmp/muster-upload\.[A-Za-z0-9]{8}$`,
	}, "|"))
)

// readLeftovers reads what leftovers.sh found.
func readLeftovers(h *cluster.Host, found script.Answers) {
	var since int64
	var work cluster.Work
	if _, err := fmt.Sscan(found.Fact("unfinished"), &work, &since); err == nil {
		h.Unfinished = &cluster.Unfinished{Work: work, Since: time.Unix(since, 0).UTC()}
	}
	now, _ := strconv.ParseInt(found.Fact("leftover-clock"), 10, 64)
	kibibytes := numbersByPath(found["leftover-sizes"].Stdout, "\t")
	for file, modified := range numbersByPath(found["leftover-times"].Stdout, " ") {
		made := time.Unix(modified, 0).UTC()
		// A rename keeps the time of the last change, so the name says when it was set aside.
		if match := setAside.FindStringSubmatch(file); match != nil {
			made, _ = time.Parse("20060102T150405", match[1])
		} else if !saved.MatchString(file) {
			continue
		}
		if file == script.Printable(file) && !made.IsZero() {
			h.Leftovers = append(h.Leftovers, cluster.Leftover{
				Path: file, Size: kibibytes[file] << 10, Time: made, AgeSeconds: max(0, now-made.Unix()),
			})
		}
	}
	slices.SortFunc(h.Leftovers, func(a, b cluster.Leftover) int { return strings.Compare(a.Path, b.Path) })
}

// numbersByPath takes the lines of a command that may have failed for one of its files.
func numbersByPath(output []byte, separator string) map[string]int64 {
	numbers := map[string]int64{}
	for line := range strings.Lines(string(output)) {
		digits, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), separator)
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
			numbers[path.Clean(file)] = number
		}
	}
	return numbers
}
