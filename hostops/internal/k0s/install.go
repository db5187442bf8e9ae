package k0s

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(installService) }

//go:embed install.sh
var installScript string

const installLimit = time.Minute

func installService(ctx context.Context, h *change.Host, o op.InstallService) (op.Result, error) {
	own, err := modelOf(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	own.config.adapt(o.Adaptation)
	config, err := own.config.text()
	argv := o.Argv(own.flags, own.environment)
	if err != nil || script.CheckWords(argv) != nil {
		// Neither error is passed on, since it may quote a secret.
		return op.Result{}, op.Blocked(errors.New("the configuration or the flags of " + string(o.From) + " cannot be written again"))
	}
	_, err = h.Call(ctx, installLimit, "install_service", script.Job{
		Inputs: script.Inputs{
			"config": op.ConfigFileOf(own.flags), "new_text": config, "stamp": change.Stamp(), "path": o.TokenFile, "content": noToken,
		},
		Commands:   script.Commands{"run_install": argv},
		Privileged: change.FilesScript + tokenScript + installScript,
	})
	if err != nil && !errors.As(err, new(*op.HeldError)) {
		// k0s may quote a flag or a setting.
		err = errors.New(redact.Text(err.Error(), own.secrets...))
	}
	return op.Result{}, err
}

// modelOf fetches the installation of the peer, or of the archive.
func modelOf(ctx context.Context, h *change.Host, o op.InstallService) (own installation, err error) {
	if o.Snapshot == nil {
		peer, err := h.Peer(o.From)
		if err == nil {
			own, _, err = fetchInstallation(ctx, peer.Session, o.From, false)
		}
		return own, err
	}
	contents, err := rebuild.PlannedContents(ctx, h, o.Snapshot)
	if err != nil {
		return own, err
	}
	return installationIn(contents)
}
