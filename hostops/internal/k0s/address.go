package k0s

import (
	"context"
	"errors"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/redact"
	"muster/internal/op"
)

func init() { change.Register(replaceAddress) }

// replaceAddress edits the configuration last. A probe that sees the new peer address therefore knows that all the rest was done.
func replaceAddress(ctx context.Context, h *change.Host, o op.ReplaceAddress) (op.Result, error) {
	files, err := readUnitFiles(ctx, h, o.Service)
	configs, errConfig := backup.Fetch(ctx, h.Session, backup.Selection{Files: []string{o.Config}})
	if err := errors.Join(err, errConfig); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	moved := op.Adaptation{Own: map[string]string{o.Old: o.New}}
	config := string(configs.Data(o.Config))
	if moved.Rewrite(config) != config {
		_, secrets := redact.YAML([]byte(config), harmlessConfig...)
		if verdict, err := validate(ctx, h.Session, o.K0s.Binary, moved.Rewrite(config), secrets); err != nil {
			return op.Result{}, op.Blocked(err)
		} else if verdict != "" {
			return op.Result{}, op.Blocked(errors.New("the new configuration is not accepted: " + verdict))
		}
	}
	var edited []string
	for _, file := range append(files, unitFile{o.Config, config}) {
		if moved.Rewrite(file.text) == file.text {
			continue
		}
		if err := replaceFile(ctx, h, o.Service, file, moved.Rewrite(file.text), ""); err != nil {
			return op.Result{}, err
		}
		edited = append(edited, cluster.Printable(file.path))
	}
	if len(edited) == 0 {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{Detail: "edited " + strings.Join(edited, ", ")}, nil
}
