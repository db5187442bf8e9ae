// Package redact takes secrets out of a host's logs and configuration.
//
// A log has no structure, so Text recognises secrets by their patterns.
// A configuration file has keys, so YAML keeps only the values that its caller lists as harmless.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const secretName = `(?i:token|secret|passw|passphrase|auth_?pass|pwd|credential|authorization|` +
	`(?:api|access|private|certificate|license|encryption)[-_]?key|key-data)`

var (
	secretKey = regexp.MustCompile(secretName)
	// A flag such as --token-file names a secret's place, and not the secret.
	namesAPlace = regexp.MustCompile(`(?i)(file|path|dir|authorization-config)$`)

	wholeSecrets = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)` +
		// These are a k0s join token, a JSON web token, and a bootstrap token.
		`|H4sI[\w+/=]+|eyJ[\w-]+\.[\w-]+\.[\w-]*|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	loginInURL = regexp.MustCompile(`://[^\s"]*@`)
	bareLogin  = regexp.MustCompile(`[\w.%-]+:[^\s"@/]+@`)
	// A quote may be escaped, since k0s quotes the lines of the programs that it runs.
	namedValue = regexp.MustCompile(`([\w-]*` + secretName + `[\w-]*)(\\*["']?[ \t]*[:=][ \t]*)` +
		`((?i:bearer |basic )?(?:\\*"[^"\n]*"|'[^'\n]*'|\S+))`)
	valueAsNextWord = regexp.MustCompile(`(--[\w-]*` + secretName + `[\w-]*|auth_pass|(?i:bearer))([ \t]+)([^\s-]\S*)`)
	base64Run       = regexp.MustCompile(`[\w+/-]{32,}=*`)
)

// Text replaces the known secrets, and all that has the shape of a secret.
func Text(text string, known ...string) string {
	// One secret may be part of another, so the longest goes first.
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, secret := range slices.SortedFunc(slices.Values(known), longestFirst) {
		text = strings.ReplaceAll(text, secret, Mark)
	}
	text = wholeSecrets.ReplaceAllString(text, Mark)
	text = loginInURL.ReplaceAllString(text, "://"+Mark+"@")
	text = bareLogin.ReplaceAllString(text, Mark+"@")
	for _, pattern := range []*regexp.Regexp{namedValue, valueAsNextWord} {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			parts := pattern.FindStringSubmatch(match)
			if !IsSecretName(parts[1]) && parts[1] != "auth_pass" && !strings.EqualFold(parts[1], "bearer") {
				return match
			}
			return parts[1] + parts[2] + Mark
		})
	}
	return base64Run.ReplaceAllStringFunc(text, func(run string) string {
		if looksRandom(run) {
			return Mark
		}
		return run
	})
}

// IsSecretName reports whether a key or a flag is named as one that holds a secret.
func IsSecretName(name string) bool {
	return secretKey.MatchString(name) && !namesAPlace.MatchString(name)
}

// looksRandom tells base64 from a path or a name by its share of capitals, which is about two fifths in random data.
func looksRandom(run string) bool {
	capitals := 0
	for _, c := range run {
		if unicode.IsUpper(c) {
			capitals++
		}
	}
	return capitals*5 > len(run) && strings.ContainsFunc(run, unicode.IsLower)
}

var (
	assignment    = regexp.MustCompile(`(?m)^([#; \t]*(?:Environment\s*=|export\s)).*$`)
	proxyVariable = regexp.MustCompile(`(?i)\b(?:https?|no)_proxy=["']?[^\s"']*`)
)

// Service redacts a unit file or an init script. Of its variables it keeps only
// those for a proxy, since any other may hold a secret under any name.
func Service(text string, known ...string) string {
	text = loginInURL.ReplaceAllString(text, "://"+Mark+"@")
	text = assignment.ReplaceAllStringFunc(strings.ReplaceAll(text, "\\\n", " "), func(line string) string {
		keyword := assignment.FindStringSubmatch(line)[1]
		return keyword + strings.Join(append(proxyVariable.FindAllString(line, -1), Mark), " ")
	})
	return Text(text, known...)
}
