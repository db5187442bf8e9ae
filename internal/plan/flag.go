package plan

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Flag is an option of a play. It reads its field of a [Request] from a command line, and writes it back to one.
type Flag struct {
	Name string
	// Value is what the help calls the flag's value. It is empty for a switch.
	Value string
	Usage string
	// AnyPlay accepts the flag for a play that has no use for it, since it can do no harm there.
	AnyPlay bool
	// ListedPlays accepts the flag when no play is named. It then applies to each play of the inventory that takes it.
	ListedPlays bool
	Field
}

// A Field is one field of a request, as text.
type Field struct {
	Set func(*Request, string) error
	// Get returns each value that the flag was given, and none if it was not.
	Get func(Request) []string
}

func (f *Flag) String() string { return "--" + f.Name }

// IsGiven reports whether the request has the flag.
func (f *Flag) IsGiven(r Request) bool { return len(f.Get(r)) > 0 }

// fieldOf makes the Field of a value that has one text. The zero value counts as a flag that was not given.
func fieldOf[T comparable](at func(*Request) *T, parse func(string) (T, error), format func(T) string) Field {
	return Field{
		Set: func(r *Request, text string) (err error) {
			*at(r), err = parse(text)
			return err
		},
		Get: func(r Request) []string {
			var zero T
			if *at(&r) == zero {
				return nil
			}
			return []string{format(*at(&r))}
		},
	}
}

func switchField(at func(*Request) *bool) Field {
	return fieldOf(at, strconv.ParseBool, strconv.FormatBool)
}

func textField[T ~string](at func(*Request) *T, check func(string) error) Field {
	parse := func(text string) (T, error) { return T(text), check(text) }
	return fieldOf(at, parse, func(text T) string { return string(text) })
}

// oneField refuses an empty or a second value.
// An unset shell variable in `--member "$M"` must not turn the removal of one learner into that of all.
func oneField(noun string, at func(*Request) *string) Field {
	field := textField(at, anyText)
	set := field.Set
	field.Set = func(r *Request, text string) error {
		if text == "" || *at(r) != "" {
			return errors.New("name exactly one " + noun)
		}
		return set(r, text)
	}
	return field
}

func anyText(string) error { return nil }

func listField(at func(*Request) *[]string) Field {
	return Field{
		Set: func(r *Request, text string) error {
			*at(r) = append(*at(r), text)
			return nil
		},
		Get: func(r Request) []string { return *at(&r) },
	}
}

// commaListField also takes several values in one word.
func commaListField(at func(*Request) *[]string) Field {
	field := listField(at)
	field.Set = func(r *Request, text string) error {
		for word := range strings.SplitSeq(text, ",") {
			*at(r) = append(*at(r), strings.TrimSpace(word))
		}
		return nil
	}
	return field
}

// optionalDaysField tells an age of 0 from a flag that was not given.
func optionalDaysField(at func(*Request) **time.Duration) Field {
	parse := func(text string) (*time.Duration, error) {
		age, err := DaysFrom(0)(text)
		return &age, err
	}
	return fieldOf(at, parse, func(age *time.Duration) string { return formatDays(*age) })
}
