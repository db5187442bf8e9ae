package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"muster/agent/internal/release"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

// Sources says where an apply finds the files that its plan sends to hosts, if they are not where they were.
type Sources struct {
	// Files are binaries and bundles. Each is known by its SHA-256.
	Files []string
	// Mirror replaces the place of the plan's downloads.
	Mirror string
}

func (a *Agent) downloader(mirror, stateDir string) release.Downloader {
	return release.Downloader{
		Mirror: mirror, Folder: filepath.Join(stateDir, "downloads"), Begun: func(url string) { a.log.Info("downloading", "url", url) },
	}
}

// readAssetsOf finds the mistakes in the request's versions and files, and contacts nobody.
func readAssetsOf(request *plan.Request) error {
	if err := release.CheckMirror(request.Mirror); err != nil {
		return err
	}
	request.Targets = slices.Clone(request.Targets)
	for i, text := range request.Targets {
		target, err := plays.ParseTarget(text)
		if err != nil {
			return fmt.Errorf("--target-version: %w", err)
		}
		request.Targets[i] = target.String()
	}
	for _, path := range request.BinaryArgs {
		asset, err := release.Binary(path)
		if err == nil && asset.Version == "" && len(request.Targets) > 1 {
			err = errors.New("there are several targets, and neither its name nor its content shows its version")
		}
		if err != nil {
			return fmt.Errorf("--binary %s: %w; give a k0s binary for Linux, such as k0s-v1.35.5+k0s.0-amd64", path, err)
		}
		request.Binaries = append(request.Binaries, asset)
	}
	for _, path := range request.BundleArgs {
		asset, err := release.Bundle(path)
		if err != nil {
			return fmt.Errorf("--image-bundle %s: %w; name a file of images", path, err)
		}
		request.Bundles = append(request.Bundles, asset)
	}
	return nil
}

// download adds the binaries that the observed clusters need, each once.
// With --binary it downloads nothing, unless --mirror is given too: such a machine may be offline, and a wrong file must be refused.
func (a *Agent) download(ctx context.Context, request *plan.Request, observations *Observations, stateDir string) {
	if len(request.BinaryArgs) > 0 && request.Mirror == "" {
		return
	}
	var fetched []plan.Build
	for i := range observations.Clusters {
		for _, build := range plays.LackingBuilds(&observations.Clusters[i], *request) {
			if !slices.Contains(fetched, build) {
				fetched = append(fetched, build)
				request.Binaries = append(request.Binaries, a.downloader(request.Mirror, stateDir).Fetch(ctx, build))
			}
		}
	}
}

// withAssetsFound returns the plan with the present path of each file that it sends. It fails unless each has its planned hash.
func (a *Agent) withAssetsFound(ctx context.Context, p *Plan, options ApplyOptions) (*Plan, error) {
	if err := release.CheckMirror(options.Mirror); err != nil {
		return nil, err
	}
	paths := map[string]string{}
	return p.withHops(func(hop *plan.Hop) (err error) {
		if hop.Asset == nil {
			return nil
		}
		hop.Asset = new(*hop.Asset)
		if paths[hop.Asset.SHA256] == "" {
			paths[hop.Asset.SHA256], err = a.findAsset(ctx, *hop.Asset, options)
		}
		hop.Asset.Path = paths[hop.Asset.SHA256]
		return err
	})
}

func (a *Agent) findAsset(ctx context.Context, asset op.Asset, options ApplyOptions) (string, error) {
	paths := options.Files
	if asset.Path != "" {
		paths = append([]string{asset.Path}, paths...)
	}
	path, err := release.Find(asset, paths...)
	if err != nil && asset.URL != "" {
		path, err = a.downloader(options.Mirror, options.StateDir).Planned(ctx, asset)
	}
	if err != nil {
		flag := plan.FlagBinary
		if asset.Version == "" {
			flag = plan.FlagImageBundle
		}
		return "", fmt.Errorf("the plan sends %s, and %w; name that file with %s, or make a new plan", asset, err, flag)
	}
	return path, nil
}
