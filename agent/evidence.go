package agent

import (
	"context"
	"net/url"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"muster/inventory"
)

// Evidence reads the end of each controller's log and its configuration, with secrets
// taken out, and changes nothing. The files are named CLUSTER/HOST/FILE. A host that
// cannot be read has a file that says why; the only error is ctx's.
func (a *Agent) Evidence(ctx context.Context, fleet *inventory.Fleet, shard Shard) (map[string]string, error) {
	files := map[string]string{}
	var mu sync.Mutex
	var reading errgroup.Group
	reading.SetLimit(a.slots.count())
	for _, c := range shard.of(fleet.Clusters) {
		reading.Go(func() error {
			s := a.newSurvey(c, closeAfterUse)
			s.each(func(i int) bool { return !c.Hosts[i].Worker }, func(i int, reader hostReader) {
				read, failure := reader.Evidence(ctx)
				if failure != nil {
					read = map[string]string{"unread.txt": failure.Error() + "\n"}
				}
				mu.Lock()
				defer mu.Unlock()
				for name, text := range read {
					files[path.Join(folderName(c.Name), folderName(string(s.hostID(i))), name)] = text
				}
			})
			return nil
		})
	}
	_ = reading.Wait()
	return files, context.Cause(ctx)
}

// folderName keeps a name such as "../etc" from leading out of the archive.
func folderName(name string) string {
	if name == "." || name == ".." {
		return "%2E" + name[1:]
	}
	return url.QueryEscape(name)
}
