package rebuild

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/script"
)

// A Difference is what an archive changes on one host, with the files that make that change.
type Difference struct {
	cluster.FileCheck
	delivery.Set
}

// Replace adds next in place of the host's own file, unless next is nil or the two are equal.
// The diff has only the name, since the content may be a key.
func (d *Difference) Replace(file string, own, next *backup.File) {
	if diff := DescribeChange(path.Base(file), own, next); next != nil && diff != nil {
		d.AddFile(file, next)
		d.AddDiff(path.Dir(file), diff)
	}
}

// longestDiff bounds the lines for one file or folder.
const longestDiff = 40

// AddDiff adds the lines for one file or folder.
func (d *Difference) AddDiff(place string, lines []string) {
	if len(lines) > longestDiff {
		lines = append(lines[:longestDiff:longestDiff], fmt.Sprintf("  and %d more", len(lines)-longestDiff))
	}
	if len(lines) > 0 {
		d.Diff = slices.Concat(d.Diff, []string{script.Printable("@@ " + place + " @@")}, lines)
	}
}

// DescribeChange returns the line of a diff that names a file, or nil if the two are equal. Either file may be nil.
func DescribeChange(name string, own, next *backup.File) []string {
	name = script.Printable(name)
	switch {
	case own == nil && next != nil:
		return []string{"+ " + name}
	case own != nil && next == nil:
		return []string{"- " + name}
	case own != nil && !bytes.Equal(own.Data, next.Data):
		return []string{"~ " + name}
	}
	return nil
}
