package logs

import (
	"regexp"
	"strings"
)

// k0s quotes etcd's lines, so each quotation mark may have backslashes before it.
var rejection = regexp.MustCompile(
	`rejected connection.*"remote-addr\\*":\\*"\[?([\w.:]+?)\]?:\d+\\*".*"error\\*":\\*"(.*?)\\*"\}`)

// Rejections returns the last reason for which etcd has refused the certificate of each address.
func Rejections(log string) map[string]string {
	reasons := map[string]string{}
	for _, match := range rejection.FindAllStringSubmatch(log, -1) {
		if reason := match[2]; strings.Contains(reason, "certificate") || strings.Contains(reason, "does not match") {
			reasons[match[1]] = "its etcd logs: " + Quote(strings.ReplaceAll(reason, `\`, ""))
		}
	}
	return reasons
}
