package rebuild

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/internal/op"
)

func init() { change.Register(setInitialCluster) }

// plainMembers needs no quoting in a manifest, a variable or a unit.
var plainMembers = regexp.MustCompile(`^[\w.:/=,\[\]-]*$`)

func setInitialCluster(ctx context.Context, h *change.Host, o op.SetInitialCluster) (op.Result, error) {
	set, err := editedSettings(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	result, err := set.Put(ctx, h, o.EtcdDir, nil)
	// A run that was cut off may have written a unit, and not have had it loaded.
	if err == nil && o.Form == cluster.AsFlags {
		err = h.RunCommand(ctx, time.Minute, op.Argv{"systemctl", "daemon-reload"})
	}
	return result, err
}

func editedSettings(ctx context.Context, h *change.Host, o op.SetInitialCluster) (*delivery.Set, error) {
	if !plainMembers.MatchString(o.Members) {
		return nil, fmt.Errorf("%q is not a list of members that muster can write", o.Members)
	}
	files, err := backup.Fetch(ctx, h.Session, backup.Selection{Files: []string{o.File}, ToEdit: true})
	if err != nil {
		return nil, err
	} else if files[o.File] == nil {
		return nil, fmt.Errorf("%s is gone", o.File)
	}
	edited := *files[o.File]
	if edited.Data, err = distributions[o.Distribution].SetInitialCluster(edited.Data, o); err != nil {
		return nil, fmt.Errorf("%s: %w", o.File, err)
	}
	set := &delivery.Set{}
	if !bytes.Equal(edited.Data, files.Data(o.File)) {
		set.AddFile(o.File, &edited)
	}
	return set, prepareDataDir(ctx, h, o.EtcdDir, o.User)
}

// EncodeYAML writes an edited file with its comments, and indents it as kubeadm does.
func EncodeYAML(document *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return text.Bytes(), err
}
