package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/a8m/envsubst/parse"

	"muster/internal/textfile"
)

// DecodeText reads a file as editors and PowerShell save it, and gives it plain newlines.
func DecodeText(from io.Reader) (string, *Error) {
	data, err := io.ReadAll(io.LimitReader(textfile.Decode(from), maxFileBytes+1))
	if err != nil {
		return "", &Error{Cause: err.Error(), Fix: "check that it is a readable file"}
	}
	if len(data) > maxFileBytes {
		// The start is enough to tell whether it is an inventory at all.
		return string(data[:1<<16]), &Error{Cause: fmt.Sprintf("larger than %d MiB", maxFileBytes>>20),
			Fix: "split the file, and join the parts with include:"}
	}
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), nil
}

var (
	reference = regexp.MustCompile(`\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|\$\{[A-Za-z_]\w*:?[-=+][^}\n]*\}`)
	// UnsetMark stands in the text for a variable that is not set, so that it is
	// an error only if the value is needed.
	UnsetMark = regexp.MustCompile(`__unset\.(\w+)\.__`)
	// An unset variable alone on its line stood for a block, and leaves nothing.
	unsetLine = regexp.MustCompile(`(?m)^ *__unset\.\w+\.__ *$`)
)

// Substitute expands $VAR, ${VAR}, ${VAR:-default} and $$ over the raw text, as
// k0sctl does.
func Substitute(text string, env []string) (string, *Error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	growth, expansions := 0, map[string]string{}
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, ok := expansions[ref]
		if !ok {
			value = expand(ref, env)
			expansions[ref] = value
		}
		growth += len(value)
		if growth > maxFileBytes {
			return ""
		}
		return value
	})
	if growth > maxFileBytes {
		return "", &Error{Cause: fmt.Sprintf("its variables expand to more than %d MiB", maxFileBytes>>20), Fix: "check the environment"}
	}
	return unsetLine.ReplaceAllString(text, ""), nil
}

func expand(ref string, env []string) string {
	m := reference.FindStringSubmatch(ref)
	name := m[1] + m[2]
	set := slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") && len(entry) > len(name)+1 })
	if name != "" && !set {
		return "__unset." + name + ".__"
	}
	value, err := parse.New("inventory", env, parse.Relaxed).Parse(ref)
	if err != nil {
		return ref
	}
	return value
}

// Exists reports whether there is anything at the path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFile reports whether the path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ReadText reads a file that an inventory refers to, such as ansible.cfg.
func ReadText(path string) (string, *Error) {
	file, err := os.Open(path)
	if err != nil {
		return "", &Error{Cause: "cannot read it: " + errors.Unwrap(err).Error(), Fix: "check the path and its permissions"}
	}
	defer file.Close()
	text, problem := DecodeText(file)
	if problem != nil {
		return text, problem
	}
	return WithoutStrayBytes(text)
}

// Unquote takes off one pair of quotes that is around the whole.
func Unquote(value string) string {
	if last := len(value) - 1; last > 0 && (value[0] == '"' || value[0] == '\'') && value[last] == value[0] {
		return value[1:last]
	}
	return value
}
