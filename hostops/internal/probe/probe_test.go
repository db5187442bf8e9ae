package probe

import (
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func TestCurlGoesToTheLoopbackAndToThePortThatSpeaksHTTP(t *testing.T) {
	for flags, want := range map[string]string{
		"": "https://127.0.0.1:2379 https://127.0.0.1:2379",
		"--listen-client-urls=https://192.0.2.1:2379,https://localhost:2379": "https://localhost:2379 https://localhost:2379",
		"--listen-client-urls=https://192.0.2.1:2379,https://[::]:2378":      "https://127.0.0.1:2378 https://127.0.0.1:2378",
		"--listen-client-urls=https://192.0.2.1:2379":                        "https://192.0.2.1:2379 https://192.0.2.1:2379",
		"--listen-client-http-urls=https://0.0.0.0:2381":                     "https://127.0.0.1:2381 https://127.0.0.1:2379",
	} {
		j := script.Job{
			Inputs:       script.Inputs{"words": flags},
			Unprivileged: HelpersScript + `find_endpoint; tell got "$endpoint $grpc_endpoint"`,
		}
		if got := scripttest.Run(t, j).Fact("got"); got != want {
			t.Errorf("%q gives %q", flags, got)
		}
	}
}

func TestTheFirstCandidateThatAppliesWins(t *testing.T) {
	rules := PathScript("choose",
		PathRule{Variable: "dir", Candidates: []Candidate{
			{From: "empty", Path: "/skipped"},
			{From: "given", Path: "/missing", If: Exists},
			{From: "given", If: Exists},
			{Path: "/default"},
		}},
		PathRule{Variable: "file", Candidates: []Candidate{{From: "dir", Path: "/a b"}}},
		PathRule{Variable: "none", Candidates: []Candidate{{From: "file", If: Executable}}},
	)
	dir := t.TempDir()
	found := scripttest.Run(t, script.Job{
		Inputs:       script.Inputs{"empty": "", "given": dir, "none": "stale"},
		Unprivileged: HelpersScript + rules + `choose; tell got "$dir|$file|$none"`,
	})
	if got := found.Fact("got"); got != dir+"|"+dir+"/a b|" {
		t.Errorf("got %q", got)
	}
}

func TestTracesCountOnlyAfterEveryInstallation(t *testing.T) {
	catalog := NewCatalog(
		Distribution{Name: "a", Detection: Detection{Installed: "a_installed", Traces: "a_traces"}},
		Distribution{Name: "b", Detection: Detection{Installed: "b_installed"}},
	)
	for named, want := range map[cluster.Distribution]string{
		"":                     "a:a_installed\nb:b_installed\na:a_traces",
		"a":                    "a:a_traces",
		"b":                    "b:true",
		cluster.NoDistribution: "",
	} {
		if got := catalog.detectionInputs(named, nil)["detectors"]; got != want {
			t.Errorf("%q gives %q", named, got)
		}
	}
}
