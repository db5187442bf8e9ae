package k0s

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/hostops/internal/change"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(checkBinary) }

const checkBinaryScript = `
ask version is_version "$candidate" || return
if [ -n "$config" ]; then
	ask config cat "$config"
	ask validation within "$limit" "$candidate" config validate --config "$config"
fi
[ -n "$skips_preflight" ] || ask sysinfo run_sysinfo || ask old-sysinfo run_old_sysinfo`

func checkBinary(ctx context.Context, h *change.Host, o op.CheckBinary) (op.Result, error) {
	found, err := h.Run(ctx, installLimit, script.Job{
		Inputs: script.Inputs{
			"candidate": o.Candidate, "version": o.Version, "config": o.Config, "skips_preflight": script.Yes(o.SkipsPreflight),
		},
		Commands:   script.Commands{"run_sysinfo": o.Sysinfo(o.Candidate), "run_old_sysinfo": o.Sysinfo(o.Binary)},
		Privileged: stageScript + checkBinaryScript,
	})
	if err == nil {
		err = faultOfBinary(o, found)
	}
	return op.Result{Change: op.Harmless}, op.Blocked(err)
}

func faultOfBinary(o op.CheckBinary, found script.Answers) error {
	if err := change.Outcome(found, "version"); err != nil {
		return fmt.Errorf("%s does not run as k0s %s: %w", o.Candidate, o.Version, err)
	}
	if err := rejectedConfig(found, "validation", o.Config); err != nil {
		return fmt.Errorf("k0s %s: %w", o.Version, err)
	}
	sysinfo := found["sysinfo"]
	if sysinfo.Exit == 0 {
		return nil
	}
	rejected := rejections(sysinfo)
	if len(rejected) == 0 {
		return fmt.Errorf("`sysinfo` of k0s %s has failed: %s", o.Version, sysinfo.Complaint())
	}
	// sysinfo has more checks than a start of k0s. A check that the running k0s fails too is evidently no obstacle.
	rejected = slices.DeleteFunc(rejected, func(line string) bool {
		isAbout := func(file string) bool { return strings.Contains(line, " "+file+" ") }
		return slices.Contains(rejections(found["old-sysinfo"]), line) || slices.ContainsFunc(o.Replaced, isAbout)
	})
	if len(rejected) > 0 {
		return fmt.Errorf("k0s %s would not pass its checks of the system: %s", o.Version, strings.Join(rejected, "; "))
	}
	return nil
}

// rejectedConfig quotes k0s without the secrets of the file.
func rejectedConfig(found script.Answers, name, file string) error {
	if found[name].Exit == 0 {
		return nil
	}
	_, secrets := redactedConfig(found)
	return errors.New("it does not accept " + file + ": " + logs.Quote(found[name].Complaint(), secrets...))
}

var failedCheck = regexp.MustCompile(`(?m)^\s*(.*(?:\(rejected\b|: error\b).*)$`)

func rejections(sysinfo script.Answer) (lines []string) {
	for _, match := range failedCheck.FindAllSubmatch(sysinfo.Stdout, -1) {
		lines = append(lines, logs.Quote(string(match[1])))
	}
	return lines
}
