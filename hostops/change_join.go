package hostops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
)

// tokenLife covers k0s's own retries of a join, which last four minutes.
const tokenLife = 10 * time.Minute

// CheckRoom fails unless the host's data directory has room for a database of that size.
func (c *Changer) CheckRoom(ctx context.Context, host cluster.Host, dbSize int64) error {
	found, err := c.change(ctx, host, fileLimit, inputs{"path": host.Etcd.DataDir, "needed_kib": neededKiB(dbSize)},
		roomScript+`change() { ask room room_in "$path"; }`)
	return result(found, err, "room")
}

func (c *Changer) joinCall(ctx context.Context, host cluster.Host, limit time.Duration, function string, in inputs) (string, error) {
	for _, key := range []string{"name", "node"} {
		if name, given := in[key]; given && !resourceName.MatchString(name) {
			return "", fmt.Errorf("%q names no host", name)
		}
	}
	found, err := c.change(ctx, host, limit, in.with(inputs{"stamp": stamp()}), joinScript+"change() { ask call "+function+"; }")
	return strings.TrimSpace(string(found["call"].stdout)), result(found, err, "call")
}

// AddTokenFile has the service read a join token from path. It restarts nothing.
func (c *Changer) AddTokenFile(ctx context.Context, host cluster.Host, path string) error {
	_, err := c.joinCall(ctx, host, apiLimit, "add_token_file", inputs{"path": path, "init": string(host.Service.Init), "content": "# no join is under way"})
	return err
}

// SetHostname renames the host for good, after setting the given paths aside.
func (c *Changer) SetHostname(ctx context.Context, host cluster.Host, name string, paths []string) error {
	_, err := c.joinCall(ctx, host, apiLimit, "set_hostname", inputs{"name": name, "paths": strings.Join(paths, "\n")})
	return err
}

// HandToken has this host make a join token, and writes it into the token file
// of the one that joins. The token is never returned, and is in no argument list.
func (c *Changer) HandToken(ctx context.Context, sponsor cluster.Host, to *Changer, joiner cluster.Host) error {
	token, err := c.joinCall(ctx, sponsor, apiLimit, "make_token", inputs{"name": joiner.Hostname, "expiry_of_token": tokenLife.String()})
	if err == nil && token == "" {
		err = errors.New("`k0s token create` printed nothing")
	}
	if err == nil {
		_, err = to.joinCall(ctx, joiner, fileLimit, "put_token", inputs{"path": joiner.K0s.TokenFile, "content": token})
	}
	// A connection that is cut may have its last words quoted.
	if err != nil && strings.Contains(err.Error(), "H4sI") {
		return errors.New("the token could not be handed over")
	}
	return err
}

// InvalidateToken ends the token that HandToken made here for the named host.
func (c *Changer) InvalidateToken(ctx context.Context, sponsor cluster.Host, hostname string) error {
	_, err := c.joinCall(ctx, sponsor, apiLimit, "invalidate_token", inputs{"name": hostname})
	return err
}

// Drain runs kubectl with the arguments that a guard gave, and reports whether
// there is such a Node.
func (c *Changer) Drain(ctx context.Context, host cluster.Host, node string, args []string, limit time.Duration) (existed bool, err error) {
	words, err := lines(args)
	if err != nil {
		return false, err
	}
	said, err := c.joinCall(ctx, host, limit+apiLimit, "drain", inputs{"node": node, "words": words})
	return said != "" || err != nil, err
}

// Uncordon lifts the cordon of Drain, and leaves one that was there before.
func (c *Changer) Uncordon(ctx context.Context, host cluster.Host, node string) (lifted bool, err error) {
	said, err := c.joinCall(ctx, host, apiLimit, "uncordon", inputs{"node": node})
	return said != "" || err != nil, err
}
