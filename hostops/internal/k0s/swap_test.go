package k0s

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

// swapIn runs the script in a folder that has k0s, a staged one and a database. Each start and stop is added to the file log.
func swapIn(t *testing.T, dir, before string, inputs script.Inputs) script.Answer {
	t.Helper()
	all := script.Inputs{
		"source": "", "binary": dir + "/k0s", "running": "yes", "stays_stopped": "", "keep": "", "stamp": "2", "process": "",
		"outdated":        "",
		"part":            dir + "/part",
		"keeps_only_last": "", "data": "", "data_record": dir + "/record/data", "restage": "", "only_if_untouched": "", "limit": "30",
		"drop_in_folder": dir, "drop_ins_in": "", "drop_ins_out": "", "dir": dir,
	}
	const service = `run_stop() { echo "stop-$(cat k0s)" >>log; at_stop; }; run_start() { echo "start-$(cat k0s)" >>log; }; at_stop() { :; }`
	return scripttest.Run(t, script.Job{
		Inputs:       all.With(inputs),
		Privileged:   rebuild.UntouchedScript + swapScript + service + "\ncd \"$dir\"\n" + before + "\nask swapped swap_binary",
		Unprivileged: scripttest.WithoutSudo,
	})["swapped"]
}

const beforeUpgrade = "echo old >k0s; echo new >staged; echo data >db; echo v2 >a.toml; echo v3 >a.toml.v3; echo oldest >.k0s-v0.muster-1"

func forwardIn(dir string) script.Inputs {
	return script.Inputs{
		"source": dir + "/staged", "keep": dir + "/.k0s-v1.muster-", "data": dir + "/db\n" + dir + "/db-wal",
		"drop_ins_in": ".v3", "drop_ins_out": ".v2",
	}
}

func TestASwapKeepsTheOldBinaryAndStartsTheServiceWhateverFails(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		inputs script.Inputs
		want   string
	}{
		"controller":     {"", nil, "0: stop-old start-new; kept oldest old; v3 v2"},
		"worker":         {"", script.Inputs{"keeps_only_last": "yes"}, "0: stop-old start-new; kept old; v3 v2"},
		"stopped":        {"", script.Inputs{"running": ""}, "0: start-new; kept oldest old; v3 v2"},
		"no staged file": {"rm staged", nil, "1: stop-old start-old; kept oldest old; v2 v3"},
		"gone back before": {"echo newer >.k0s-v2.muster-1", script.Inputs{"outdated": ".k0s-v2.muster-1"},
			"0: stop-old start-new; kept oldest old; v3 v2"},
		"in place already": {"mv staged k0s; ln k0s staged", script.Inputs{"running": "", "keep": ""}, "0: start-new; kept oldest; v3 v2"},
		"the stop fails":   {"at_stop() { return 5; }", nil, "5: stop-old; kept oldest old; v2 v3"},
		"cut off earlier":  {"ln k0s .k0s-v1.muster-1; mv a.toml a.toml.v2", nil, "0: stop-old start-new; kept oldest old; v3 v2"},
	} {
		dir := t.TempDir()
		answer := swapIn(t, dir, beforeUpgrade+"\n"+c.before, forwardIn(dir).With(c.inputs))
		got := fmt.Sprintf("%d: %s; kept %s; %s", answer.Exit, contentOf(dir+"/log"), contentOf(dir+"/.k0s-*"), contentOf(dir+"/a.toml*"))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheOldBinaryGoesBackOnlyOntoDataThatIsAsItLeftIt(t *testing.T) {
	for meanwhile, want := range map[string]string{
		"true":                          "stop-new start-old; v2 v3",
		"echo more >>db":                "; v3 v2",
		"touch -d 2001-01-01 db":        "; v3 v2",
		"touch db-wal":                  "; v3 v2",
		"rm db":                         "; v3 v2",
		"rm -r record":                  "; v3 v2",
		"at_stop() { echo more >>db; }": "stop-new start-new; v3 v2",
	} {
		dir := t.TempDir()
		swapIn(t, dir, beforeUpgrade, forwardIn(dir))
		answer := swapIn(t, dir, "rm log\n"+meanwhile, script.Inputs{
			"source": dir + "/.k0s-v1.muster-2", "restage": dir + "/staged", "only_if_untouched": "yes", "drop_ins_in": ".v2", "drop_ins_out": ".v3",
		})
		wentBack := strings.Contains(want, "start-old")
		got := contentOf(dir+"/log") + "; " + contentOf(dir+"/a.toml*")
		if got != want || wentBack != (len(answer.Stdout) == 0) || wentBack != (contentOf(dir+"/staged") == "new") {
			t.Errorf("after %s: got %q and %q, want %q", meanwhile, got, answer.Stdout, want)
		}
	}
}

func TestAnUploadGetsItsNameOnlyWithTheRightHashAndVersion(t *testing.T) {
	const k0s = "#!/bin/sh\necho v1.35.5+k0s.1\n"
	right := fmt.Sprintf("%x", sha256.Sum256([]byte(k0s)))
	for _, c := range []struct{ sum, version, complaint string }{
		{right, "v1.35.5", ""},
		{right, "v1.35.5+k0s.1", ""},
		{right, "v1.35.5+k0s.0", "it is k0s v1.35.5+k0s.1, not v1.35.5+k0s.0"},
		{right, "v1.35", "it is k0s v1.35.5+k0s.1, not v1.35"},
		{"00", "v1.35.5", "what has arrived does not have the SHA-256 00"},
	} {
		dir := t.TempDir()
		answer := scripttest.Run(t, script.Job{
			Inputs: script.Inputs{
				"upload": dir + "/upload", "part": dir + "/part", "staged": dir + "/staged",
				"sum": c.sum, "version": c.version, "k0s": k0s, "limit": "30",
			},
			Privileged:   stageScript + `printf %s "$k0s" >"$upload"; staged() { stage_binary 2>&1; }; ask staged staged`,
			Unprivileged: scripttest.WithoutSudo,
		})["staged"]
		left := contentOf(dir + "/*")
		if script.LastLine(answer.Stdout) != c.complaint || (left == "") != (c.complaint != "") || left != contentOf(dir+"/staged") {
			t.Errorf("%+v: it says %q, and leaves %q", c, answer.Stdout, left)
		}
	}
}

func TestABinaryInPlaceSavesTheUploadOnlyIfItHasTheHash(t *testing.T) {
	const k0s = "#!/bin/sh\necho v1.35.5+k0s.0\n"
	for inPlace, want := range map[string]string{k0s: "found", k0s + "# another build\n": ""} {
		dir := t.TempDir()
		found := scripttest.Run(t, script.Job{
			Inputs: script.Inputs{
				"in_place": dir + "/k0s", "staged": dir + "/staged", "sum": fmt.Sprintf("%x", sha256.Sum256([]byte(k0s))),
				"version": "v1.35.5", "k0s": inPlace, "limit": "30",
			},
			Privileged:   stageScript + `printf %s "$k0s" >"$in_place"; chmod 755 "$in_place"; ask staged find_staged`,
			Unprivileged: scripttest.WithoutSudo,
		})
		if got := found.Fact("staged"); got != want || (contentOf(dir+"/staged") == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", inPlace, got, want)
		}
	}
}

func TestABundleReplacesNoOtherOfItsName(t *testing.T) {
	dir := t.TempDir()
	for _, images := range []string{"old", "new", "new"} {
		scripttest.Run(t, script.Job{
			Inputs: script.Inputs{
				"upload": dir + "/upload", "part": dir + "/part", "images": dir + "/images", "name": "z.tar", "text": images,
				"sum": fmt.Sprintf("%x", sha256.Sum256([]byte(images))),
			},
			Privileged:   stageScript + `printf %s "$text" >"$upload"; [ -n "$(find_bundle)" ] || place_bundle`,
			Unprivileged: scripttest.WithoutSudo,
		})
	}
	if got := contentOf(dir + "/images/*"); got != "new old" || contentOf(dir+"/images/z.tar") != "old" {
		t.Errorf("the folder has %q", got)
	}
}

func TestOnlyACheckOfTheSystemThatTheNewK0sAloneFailsBlocks(t *testing.T) {
	const (
		kernel  = "  CONFIG_NET_NS: not found (rejected)\n"
		cgroups = "  Control Groups: version 1 (rejected: not supported)\n"
		dropIn  = "  Containerd config snippet: a.toml: /etc/k0s/containerd.d/a.toml (rejected: version 2)\n"
	)
	o := op.CheckBinary{Version: "v1.36.3", Replaced: []string{"/etc/k0s/containerd.d/a.toml"}}
	for _, c := range []struct{ now, before, want string }{
		{kernel + dropIn, kernel, ""},
		{kernel + cgroups, kernel, "k0s v1.36.3 would not pass its checks of the system: Control Groups: version 1 (rejected: not supported)"},
		{"", "", "`sysinfo` of k0s v1.36.3 has failed: exit status 1"},
	} {
		err := faultOfBinary(o, script.Answers{
			"version": {}, "sysinfo": {Stdout: []byte("Memory: 8 GiB (pass)\n" + c.now), Exit: 1}, "old-sysinfo": {Stdout: []byte(c.before)},
		})
		if got := strings.TrimPrefix(fmt.Sprint(err), "<nil>"); got != c.want {
			t.Errorf("%q gives %q", c.now, got)
		}
	}
}
