package k0s

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster/hostops/internal/change"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func TestACopyReplacesOnlyTheDatabaseThatItWasMadeFrom(t *testing.T) {
	const staged = `cd "$data_dir" && mkdir -p "$staging" && echo old >state.db && echo log >state.db-wal &&
		echo new >"$staging/state.db" && echo 7 4 >"$staging/mark" && describe_source >"$staging/source"
		`
	for meanwhile, want := range map[string]string{
		"true": "new; kept old log",
		"mkdir state.db.muster-1 && mv state.db state.db.muster-1": "new; kept old log",
		"echo more >>state.db-wal":                                 "old; kept",
		"echo 8 4 >muster-new/mark":                                "old; kept",
		"mv state.db state.db.bad":                                 "; kept",
		"mv state.db a && ln -s a state.db":                        "old; kept",
		"mkdir state.db.muster-1 && mv state.db state.db.muster-1 && echo more >>state.db.muster-1/state.db": "; kept old more",
	} {
		dir := t.TempDir()
		found := scripttest.Run(t, script.Job{
			Inputs: script.Inputs{
				"staging": dir + "/muster-new", "database": dir + "/state.db", "data_dir": dir, "database_mark": "7",
				"compacted_record": dir + "/record", "restored_record": dir + "/restored", "paths": "", "stamp": "now", "limit": "30",
			},
			Commands: script.Commands{"run_disable": {"touch", "disabled"}, "run_enable": {"rm", "disabled"}},
			Privileged: change.FilesScript + rebuild.UntouchedScript + replaceScript + "sync() { :; }\n" + staged + meanwhile + `
				ask placed place_database
				report_untouched as-restored "$restored_record"
				touch -c -d 2001-01-01 state.db && report_untouched after-a-start "$restored_record"`,
			Unprivileged: scripttest.WithoutSudo,
		})
		got := contentOf(dir+"/state.db") + "; kept " + contentOf(dir+"/state.db.muster-*/*")
		placed := strings.HasPrefix(want, "new")
		_, errDisabled := os.Stat(dir + "/disabled")
		if strings.TrimSpace(got) != want || !found.Has("placed") || (found["placed"].Exit == 0) != placed || errDisabled == nil {
			t.Errorf("after %s: %q, exit %d", meanwhile, got, found["placed"].Exit)
		}
		if found.Has("as-restored") != placed || found.Has("after-a-start") {
			t.Errorf("after %s, the record does not show whether the file was opened", meanwhile)
		}
		if placed && contentOf(dir+"/state.db-*") != "" {
			t.Errorf("after %s, the old WAL lies beside the new file", meanwhile)
		}
	}
}

// contentOf gives the words of the files that match a glob.
func contentOf(glob string) string {
	var words []string
	paths, _ := filepath.Glob(glob)
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		words = append(words, strings.Fields(string(content))...)
	}
	return strings.Join(words, " ")
}
