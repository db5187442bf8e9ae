package notify

import (
	"fmt"
	"regexp"
	"strings"

	"muster/cluster"
)

// With these, a message stays under Mattermost's limit of 16,383 characters.
const (
	mostLines   = 40
	longestLine = 350
)

func compose(title string, lines []string) string {
	shown := []string{plain(title)}
	for _, line := range lines[:min(len(lines), mostLines)] {
		if text := []rune(plain(line)); len(text) > longestLine {
			start := string(text[:longestLine])
			shown = append(shown, "• "+start[:max(strings.LastIndex(start, " "), 0)]+" …")
		} else {
			shown = append(shown, "• "+string(text))
		}
	}
	if more := len(lines) - mostLines; more > 0 {
		shown = append(shown, fmt.Sprintf("… and %d more.", more))
	}
	return strings.Join(shown, "\n")
}

// Slack and Mattermost have no escape syntax in common,
// so each character that is markup in either is replaced by one that looks like it.
var lookalikes = strings.NewReplacer(
	"<", "‹", ">", "›", "&", "＆", "@", "(at)", "[", "(", "]", ")",
	"*", "∗", "_", "ˍ", "~", "∼", "#", "♯", "|", "¦", "`", "'", "\\", "∖",
)

// Slack and Mattermost both make a link of a bare domain and of a scheme. A host that calls itself evil.example
// is shown as evil[.]example, and 192.0.2.1:22 and v1.35.5 stay as they are.
var (
	domain = regexp.MustCompile(`\.(\pL)`)
	scheme = regexp.MustCompile(`(\pL):([\w+%])|:(/)`)
)

// plain makes a text that mentions nobody, links to nothing and has no formatting.
func plain(text string) string {
	text = lookalikes.Replace(cluster.Printable(text))
	text = domain.ReplaceAllString(text, "[.]$1")
	return scheme.ReplaceAllString(text, "$1[:]$2$3")
}
