package hostops

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"muster/cluster"
)

var resourceName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

type deleteOptions struct {
	APIVersion    string `json:"apiVersion"`
	Kind          string `json:"kind"`
	Preconditions struct {
		UID             string `json:"uid,omitempty"`
		ResourceVersion string `json:"resourceVersion,omitempty"`
	} `json:"preconditions"`
}

// Delete deletes a resource through the host's API server, and reports whether
// it was there. If the object has a UID and a version, the server deletes it
// only if it has not changed since it was judged.
func (c *Changer) Delete(ctx context.Context, host cluster.Host, kind cluster.Kind, o cluster.Object) (existed bool, err error) {
	// An empty name would address the whole collection.
	if !resourceName.MatchString(o.Name) || kind.Path("") == "" {
		return false, fmt.Errorf("refusing to delete %s %q: that names no single resource", kind, o.Name)
	}
	options := deleteOptions{APIVersion: "v1", Kind: "DeleteOptions"}
	options.Preconditions.UID, options.Preconditions.ResourceVersion = o.UID, o.ResourceVersion
	body, err := json.Marshal(options)
	if err != nil {
		return false, err
	}
	found, err := c.change(ctx, host, 20*time.Second, inputs{"path": kind.Path(o.Name), "input": string(body)},
		`change() {
			ask get within "$limit" "$binary" kubectl get --raw "$path" --data-dir "$data_dir" &&
				ask delete within "$limit" "$binary" kubectl delete --raw "$path" --data-dir "$data_dir" -f -
		}`)
	if a := found["delete"]; err == nil && (found["get"].notFound() || a.notFound()) {
		return false, nil
	} else if err == nil && found["get"].exit != 0 {
		return true, fmt.Errorf("%w: %s", ErrDeclined, found["get"].complaint())
	} else if err == nil && a.exit == 1 && conflict.Match(a.stderr) {
		return true, fmt.Errorf("%w: %s", ErrDeclined, a.complaint())
	}
	return true, result(found, err, "delete")
}

var conflict = regexp.MustCompile(`Error from server \(Conflict\)`)
