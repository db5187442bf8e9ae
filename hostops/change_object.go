package hostops

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"muster/cluster"
)

const apiLimit = 20 * time.Second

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
// it was there. Given a UID or a version, the server deletes it only if it has
// not changed since it was judged.
func (c *Changer) Delete(ctx context.Context, host cluster.Host, r cluster.Resource, version string) (existed bool, err error) {
	// An empty name would address the whole collection.
	if !resourceName.MatchString(r.Name) || r.Kind.Path("") == "" {
		return false, fmt.Errorf("refusing to delete %s %q: that names no single resource", r.Kind, r.Name)
	}
	options := deleteOptions{APIVersion: "v1", Kind: "DeleteOptions"}
	options.Preconditions.UID, options.Preconditions.ResourceVersion = string(r.UID), version
	body, err := json.Marshal(options)
	if err != nil {
		return false, err
	}
	found, err := c.change(ctx, host, apiLimit, inputs{"path": r.Kind.Path(r.Name), "input": string(body)},
		`quietly() { kube "$@" >/dev/null; }
		change() { ask get quietly get --raw "$path" && ask delete quietly delete --raw "$path" -f -; }`)
	if err == nil && (found["get"].notFound() || found["delete"].notFound()) {
		return false, nil
	} else if err == nil && found["get"].exit != 0 {
		return true, fmt.Errorf("%w: %s", ErrDeclined, found["get"].complaint())
	}
	return true, apiResult(found, err, "delete")
}

// rejection is an answer by which the API server says that it changed nothing.
var rejection = regexp.MustCompile(`Error from server \((Conflict|Forbidden|Invalid|BadRequest)\)`)

func apiResult(found answers, err error, name string) error {
	if a := found[name]; err == nil && a.exit == 1 && rejection.Match(a.stderr) {
		return fmt.Errorf("%w: %s", ErrDeclined, a.complaint())
	}
	return result(found, err, name)
}

// Kubectl runs the host's own kubectl with the arguments that a guard gave.
func (c *Changer) Kubectl(ctx context.Context, host cluster.Host, args []string) error {
	words, err := lines(args)
	if err != nil {
		return err
	}
	found, err := c.change(ctx, host, apiLimit, inputs{"words": words}, `change() { by_lines; ask call kube $words; }`)
	return apiResult(found, err, "call")
}

// lines packs words for a script that splits them at line ends.
func lines(words []string) (string, error) {
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return word == "" || strings.Contains(word, "\n") }) {
		return "", fmt.Errorf("refusing to pass %q to a host", words)
	}
	return strings.Join(words, "\n"), nil
}
