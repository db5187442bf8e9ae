package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, play Play, words []string) Request {
	t.Helper()
	request := Request{Play: play}
	for ; len(words) > 0; words = words[1:] {
		i := slices.IndexFunc(Flags(), func(flag *Flag) bool { return flag.String() == words[0] })
		flag, value := &Flag{}, "true"
		if i >= 0 {
			flag = Flags()[i]
		}
		if i < 0 || flag.Value != "" {
			words = words[1:]
			value = words[0]
		}
		if i >= 0 {
			if err := flag.Set(&request, value); err != nil {
				t.Fatalf("%s %s: %v", play, flag, err)
			}
		}
	}
	return request
}

func TestEachExampleIsAValidRequestAndIsWrittenBackAsTheSame(t *testing.T) {
	for _, spec := range Specs() {
		if len(spec.Examples) == 0 || spec.Help == "" || len(spec.Summary) > 56 {
			t.Errorf("%s needs an example, a help and a short summary", spec.Play)
		}
		for _, example := range spec.Examples {
			request := parse(t, spec.Play, strings.Fields(example))
			if err := request.Check(); err != nil {
				t.Errorf("%s %s: %v", spec.Play, example, err)
			}
			if again := parse(t, spec.Play, request.Args()); !reflect.DeepEqual(again, request) {
				t.Errorf("%s %s is written as %q", spec.Play, example, request.Args())
			}
		}
	}
}

func TestAMistakeInARequestNamesTheFlag(t *testing.T) {
	for line, want := range map[string]string{
		"repair --allow-data-loss": "--allow-data-loss applies only to " +
			"rejoin, add-member, replace-member, rollback, recover and restore, not to repair",
		"defrag --member a1":        "--member applies only to",
		"add-member":                "add-member needs --host",
		"restore --allow-data-loss": "restore needs either --snapshot or --backups",
		"rejoin --member a --finding hostname-mixed-case":   "rejoin needs either --member or --finding",
		"rejoin --hostname a --finding hostname-mixed-case": "--hostname names one host",
	} {
		words := strings.Fields(line)
		if err := parse(t, Play(words[0]), words[1:]).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestFlagsWithoutAPlayGoToTheListedPlaysThatTakeThem(t *testing.T) {
	listed := []Request{{Play: RenewCerts}, {Play: Reboot}}
	err := parse(t, "", strings.Fields("--allow-reboot --cert-warning 1h")).AddTo(listed)
	if got := slices.Concat(listed[0].Args(), listed[1].Args()); err != nil ||
		strings.Join(got, " ") != "--cert-warning 1h0m0s --allow-reboot" {
		t.Errorf("%q, %v", got, err)
	}
	if err := parse(t, "", []string{"--member", "a1"}).AddTo(listed); err == nil {
		t.Error("--member was accepted without a play")
	}
}
