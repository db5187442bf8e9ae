package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Check finds the mistakes that can be seen without contacting a host.
func (r Request) Check() error {
	spec := r.Play.Spec()
	switch {
	case r.Play == "backup":
		return errors.New("a backup changes nothing, and so is no play; run `muster backup`")
	case !r.Play.Exists():
		return fmt.Errorf("there is no play %q, only %s", r.Play, List(Plays(), "and"))
	case r.Listed && !spec.MayBeListed():
		return fmt.Errorf("%s cannot be undone without a loss, and so is never taken from an inventory; name it on the command line", r.Play)
	}
	written := r.asWritten()
	for _, flag := range Flags() {
		if flag.IsGiven(written) && !flag.AnyPlay && !r.Play.Takes(flag) {
			return fmt.Errorf("%s applies only to %s, not to %s", flag, List(playsTaking(flag), "and"), r.Play)
		}
	}
	given := slices.DeleteFunc(slices.Clone(spec.NeedsOne), func(flag *Flag) bool { return !flag.IsGiven(written) })
	switch needs := spec.NeedsOne; {
	case len(needs) == 1 && len(given) == 0:
		return fmt.Errorf("%s needs %s: the %s", r.Play, needs[0], needs[0].Usage)
	case len(needs) > 1 && len(given) != 1:
		return fmt.Errorf("%s needs either %s", r.Play, List(needs, "or"))
	case r.Before != "" && r.Backups == "":
		return errors.New("--before chooses among --backups, and so does not go with --snapshot")
	case r.Finding != "" && r.Hostname != "":
		return errors.New("--hostname names one host, and so does not go with --finding")
	}
	return nil
}

func playsTaking(flag *Flag) []Play {
	return slices.DeleteFunc(Plays(), func(p Play) bool { return !p.Takes(flag) })
}

// asWritten fills in the fields that end in Arg from their looked-up values. A request that muster has made itself has only the latter.
func (r Request) asWritten() Request {
	switch {
	case r.MemberArg != "":
	case r.Member != 0:
		r.MemberArg = r.Member.String()
	case !r.Play.Takes(FlagHost):
		r.MemberArg = string(r.Host)
	}
	if r.HostArg == "" && r.Play.Takes(FlagHost) {
		r.HostArg = string(r.Host)
	}
	if r.SnapshotArg == "" && r.Snapshot != nil {
		r.SnapshotArg = r.Snapshot.String()
	}
	if r.ProgramArg == "" && r.Program != nil {
		r.ProgramArg = r.Program.Name
	}
	return r
}

// Args writes the request's flags as words of a command line.
func (r Request) Args() (words []string) {
	for _, flag := range r.Play.Spec().Takes {
		for _, value := range flag.Get(r.asWritten()) {
			words = append(words, flag.String())
			if flag.Value != "" {
				words = append(words, value)
			}
		}
	}
	return words
}

// AddTo gives the flags of a command line that names no play to the plays that an inventory lists.
func (r Request) AddTo(listed []Request) error {
	for _, flag := range Flags() {
		if flag.IsGiven(r) && !flag.ListedPlays && !flag.AnyPlay {
			return fmt.Errorf("name the play that %s is for: %s", flag, List(playsTaking(flag), "or"))
		}
		for i := range listed {
			if flag.IsGiven(r) && listed[i].Play.Takes(flag) {
				if err := flag.Set(&listed[i], flag.Get(r)[0]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// List writes "a, b and c", with the given word in place of "and".
func List[T any](items []T, word string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	if last := len(texts) - 1; last > 0 {
		return strings.Join(texts[:last], ", ") + " " + word + " " + texts[last]
	}
	return strings.Join(texts, "")
}
