package logs

import (
	"regexp"
	"strings"
)

// These are how the flag packages of etcd and of Kubernetes complain.
var (
	unknownFlag = regexp.MustCompile(`(?:flag provided but not defined|unknown flag): --?([\w.-]+)`)
	badValue    = regexp.MustCompile(`invalid (?:boolean )?(?:value|argument) "([^"]+)" for (?:flag )?"?(?:-\w, )?--?([\w.-]+)`)
)

// A BadFlag is the flag that a program has exited over. Value is empty if the name itself is wrong.
type BadFlag struct{ Name, Value string }

// BadFlagIn finds the flag that a line of a log complains of.
func BadFlagIn(line string) (flag BadFlag, found bool) {
	if match := badValue.FindStringSubmatch(line); match != nil {
		return BadFlag{Name: match[2], Value: match[1]}, true
	}
	if match := unknownFlag.FindStringSubmatch(line); match != nil {
		return BadFlag{Name: match[1]}, true
	}
	return BadFlag{}, false
}

// IsIn reports whether a set of flags still has this one, with the same value.
func (f BadFlag) IsIn(flags map[string]string) bool {
	value, set := flags[f.Name]
	return set && (f.Value == "" || strings.EqualFold(value, f.Value))
}
