package k0s

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
	"muster/inventory"
)

//go:embed setup.sh
var setupScript string

// askSetup calls one function of setup.sh.
func askSetup(ctx context.Context, session *script.Session, listed inventory.Host, function string) (script.Answers, *cluster.Failure) {
	return session.Read(ctx, script.Job{
		Inputs: script.Inputs{
			"limit": strconv.Itoa(session.Dialer.CommandSeconds()), "inventory_binary": listed.Binary, "inventory_data_dir": listed.DataDir,
			"configured_etcd_dir": "", "configured_wal_dir": "",
		},
		Privileged: probe.HelpersScript + probe.BootScript + probe.DetectScript + probe.MountsScript +
			probe.PathScript("k0s_choose_paths", pathRules...) + pathsScript + setupScript + function,
	})
}

// askInstallation asks for what [readInstallation] reads, and does not start k0s for it.
func askInstallation(ctx context.Context, session *script.Session) (script.Answers, error) {
	found, failure := askSetup(ctx, session, inventory.Host{}, "k0s_report_installation")
	if failure != nil {
		// Its message may quote the last line that the host printed.
		return nil, errors.New("the installation of k0s could not be read: " + string(failure.Cause))
	}
	return found, nil
}

// ReadSetup gives a probed host its Setup. One without k0s also gets what its probe left out.
func ReadSetup(ctx context.Context, session *script.Session, listed inventory.Host, h *cluster.Host) {
	found, failure := askSetup(ctx, session, listed, "k0s_report_setup")
	if failure != nil {
		h.Setup = &cluster.Setup{Problem: failure.Error()}
		return
	}
	h.Addresses = probe.ReadAddresses(found)
	h.CloudInit = found.Has("cloud-init")
	h.Setup = readSetup(found)
	h.Setup.DataDir = listed.DataDir
}

func readSetup(found script.Answers) *cluster.Setup {
	setup := &cluster.Setup{
		Arch:      found.Fact("arch"),
		Init:      cluster.InitSystem(found.Fact("init")),
		Binary:    found.Fact("k0s-binary"),
		Version:   found.Fact("disk-version"),
		Unbundled: found.Has("unbundled"),
		Unmounted: probe.ReadUnmounted(found),
	}
	setup.Keys.CA, _ = etcd.Fingerprints(found["kubernetes-ca"].Stdout)
	setup.Keys.Token, _ = etcd.Fingerprints(found["token-key"].Stdout)
	// A size that cannot be read stays 0, and such a binary is not copied.
	_, _ = fmt.Sscan(found.Fact("binary-size"), &setup.BinarySize)
	if found.Has("unit") {
		own, err := readInstallation(found)
		own.show(setup, err)
	}
	return setup
}

// An installation is how a controller is started. It holds secrets, and is never kept or logged.
// The flags of one that is stopped are split at every space, and are good enough only to be shown.
type installation struct {
	flags, environment, additions []string
	configText                    []byte
	config                        *editableConfig
	// secrets are the values of its configuration that must not be shown.
	secrets []string
}

// show puts the installation into a Setup without its secrets, or else the error of reading it.
func (own installation) show(setup *cluster.Setup, err error) {
	if err != nil {
		setup.Problem = script.Printable(err.Error())
		return
	}
	harmless := func(text string) string { return cluster.Printable(redact.Text(text, own.secrets...)) }
	for _, flag := range own.flags {
		setup.Flags = append(setup.Flags, harmless(flag))
	}
	for _, variable := range own.environment {
		name, _, _ := strings.Cut(variable, "=")
		setup.Variables = append(setup.Variables, script.Printable(name))
	}
	for _, s := range own.config.settings {
		setup.Settings = append(setup.Settings, cluster.Setting{Path: script.Printable(s.Path), Value: harmless(s.Value)})
	}
	setup.Additions = own.additions
}

func (own *installation) readConfig(text []byte) (err error) {
	own.configText = text
	_, own.secrets = redact.YAML(text, harmlessConfig...)
	own.config, err = parseEditable(text)
	return err
}

func readInstallation(found script.Answers) (own installation, err error) {
	own.flags = controllerFlags(strings.Split(string(found["command-line"].Stdout), "\n"))
	if found["unit"].Exit != 0 || found["config"].Exit != 0 {
		return own, errors.New("its service or its configuration cannot be read")
	}
	for line := range strings.Lines(string(found["unit"].Stdout)) {
		// OpenRC's script has "export NAME=VALUE" where systemd shows "Environment=NAME=VALUE".
		key, value, _ := strings.Cut(strings.Replace(line, "export ", "Environment=", 1), "=")
		words, err := shlex.Split(value)
		switch {
		case key == "Environment" && err != nil:
			return own, errors.New("the environment of the service cannot be read")
		case key == "Environment":
			own.environment = append(own.environment, words...)
		case key == "EnvironmentFiles" || key == "DropInPaths":
			for _, file := range slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, "/") }) {
				own.additions = append(own.additions, script.Printable(file))
			}
		}
	}
	own.environment = slices.DeleteFunc(own.environment, func(variable string) bool { return strings.HasPrefix(variable, "K0S_TOKEN") })
	err = own.readConfig(found["config"].Stdout)
	return own, err
}

// controllerFlags writes each flag of a command line as one word, as `k0s install` does.
// It leaves out the peer's own join token, which is the only other argument that k0s takes.
func controllerFlags(words []string) (flags []string) {
	for _, word := range words[min(1, len(words)):] {
		last := len(flags) - 1
		awaitsValue := last >= 0 && !strings.Contains(flags[last], "=")
		switch {
		case word == "" || word == "controller" || strings.HasPrefix(word, tokenPrefix):
		case awaitsValue && (!strings.HasPrefix(word, "-") || strings.HasSuffix(flags[last], "-extra-args")):
			flags[last] += "=" + word
		case word == "-c" || strings.HasPrefix(word, "-c="):
			flags = append(flags, "--config"+word[2:])
		case strings.HasPrefix(word, "-"):
			flags = append(flags, word)
		}
	}
	return flags
}
