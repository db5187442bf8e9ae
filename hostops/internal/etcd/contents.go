package etcd

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
)

//go:embed contents.sh
var contentsScript string

const (
	// contentsLimit is enough for the largest database that etcd recommends, 8 GiB, on a disk that reads 100 MB a second.
	contentsLimit = 90 * time.Second
	// namedKinds is how many of the largest kinds are kept.
	namedKinds = 3
	// otherKeys stands in the script's output for the keys that Kubernetes has not written.
	otherKeys = "-"
)

// ReadContents finds what takes up a member's database, and is nil if it could not.
//
// It searches the file. etcd's API gives sizes only along with the values, and a range over all of them
// would take as much memory as the database has.
func ReadContents(ctx context.Context, session *script.Session, dataDir string) *cluster.Contents {
	found, _ := session.ReadLonger(ctx, contentsLimit, contentsJob(dataDir))
	return parseContents(found)
}

func contentsJob(dataDir string) script.Job {
	return script.Job{
		Inputs:     script.Inputs{"db": dataDir + "/member/snap/db", "limit": strconv.Itoa(int(contentsLimit.Seconds()))},
		Privileged: contentsScript + "ask contents report_contents",
	}
}

func parseContents(found script.Answers) *cluster.Contents {
	output, _ := found.Output("contents")
	var contents cluster.Contents
	for line := range strings.Lines(string(output)) {
		var kind cluster.KindSize
		var live int64
		if _, err := fmt.Sscan(line, &kind.Resource, &kind.Bytes, &live, &kind.Objects); err != nil {
			continue
		}
		switch kind.Resource {
		case otherKeys:
			kind.Resource, live = "", 0
		case "minions":
			kind.Resource = "nodes"
		}
		kind.Resource = script.Printable(kind.Resource)
		contents.Live += live
		contents.Largest = append(contents.Largest, kind)
	}
	if len(contents.Largest) == 0 {
		return nil
	}
	slices.SortFunc(contents.Largest, func(a, b cluster.KindSize) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Resource, b.Resource))
	})
	contents.Largest = slices.Clone(contents.Largest[:min(len(contents.Largest), namedKinds)])
	return &contents
}
