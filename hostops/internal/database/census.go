package database

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A Census counts the present keys of a database by resource, such as secrets or etcdmembers.etcd.k0sproject.io.
// It goes by the key, since an encrypted value does not show its kind.
type Census map[string]int

// otherKeys stands for all keys that are no objects of Kubernetes.
const otherKeys = "other"

// Total is the number of keys.
func (c Census) Total() (total int) {
	for _, n := range c {
		total += n
	}
	return total
}

// objectKey has a group only where that has a dot, as that of a custom resource does.
var objectKey = regexp.MustCompile(
	`^/(?:registry|kubernetes\.io|openshift\.io)/(?:([a-z0-9-]+(?:\.[a-z0-9-]+)+)/)?(services/\w+|[a-z0-9-]+)/`)

// storedAs has the resources whose keys have kept an older name.
var storedAs = map[string]string{
	"minions": "nodes", "controllers": "replicationcontrollers", "ingress": "ingresses",
	"services/specs": "services", "services/endpoints": "endpoints", "masterleases": otherKeys, "ranges": otherKeys,
}

func (c Census) add(key string) {
	match := objectKey.FindStringSubmatch(key)
	switch {
	case strings.HasPrefix(key, "compact_rev_key"):
		// A compaction keeps its own record under that key, and a new member begins without it.
	case match == nil:
		c[otherKeys]++
	case match[1] != "":
		resource, _, _ := strings.Cut(match[2], "/")
		c[resource+"."+match[1]]++
	case storedAs[match[2]] != "":
		c[storedAs[match[2]]]++
	default:
		c[match[2]]++
	}
}

// Count takes the census of etcd's database.
func Count(file io.ReaderAt) (Census, error) {
	_, _, keys, err := readPresent(file)
	census := Census{}
	for key := range keys {
		census.add(key)
	}
	return census, err
}

// Count takes the census of kine's database.
func (f SQLiteFile) Count() (Census, error) {
	conn, err := f.open()
	if err != nil {
		return nil, err
	}
	census := Census{}
	const present = "SELECT name FROM kine WHERE id IN (SELECT max(id) FROM kine GROUP BY name) AND deleted = 0"
	err = eachRow(conn, present, func(row *sqlite3.Stmt) error {
		census.add(row.ColumnText(0))
		return nil
	})
	return census, errors.Join(err, conn.Close())
}
