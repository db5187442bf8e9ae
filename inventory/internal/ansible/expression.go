package ansible

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/inventory/internal/source"
)

// An expression is a recursive-descent parser over the tokens between {{ and }}.
// It keeps its first error, so that the methods need not return one.
type expression struct {
	*scope
	tokens []string
	depth  int
	err    error
}

var (
	token      = regexp.MustCompile(`'[^'\\]*'|"[^"\\]*"|\w+|\S`)
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	number     = regexp.MustCompile(`^\d+$`)
)

func (s *scope) evaluate(text string, depth int) (value, error) {
	e := &expression{scope: s, tokens: token.FindAllString(text, -1), depth: depth}
	result := e.either()
	if len(e.tokens) > 0 {
		e.unsupported()
	}
	return result, e.err
}

// check returns v. If err is the first error, it records it and drops the remaining tokens.
func (e *expression) check(v value, err error) value {
	if e.err == nil && err != nil {
		e.err = err
		e.tokens = nil
	}
	return v
}

func (e *expression) unsupported() value { return e.check(value{}, errUnsupported) }

func (e *expression) next() (token string) {
	if len(e.tokens) > 0 {
		token, e.tokens = e.tokens[0], e.tokens[1:]
	}
	return token
}

// takes consumes the next token if it is the given one.
func (e *expression) takes(token string) bool {
	if len(e.tokens) == 0 || e.tokens[0] != token {
		return false
	}
	e.next()
	return true
}

func (e *expression) expect(token string) {
	if !e.takes(token) {
		e.unsupported()
	}
}

// either parses `A or B`.
func (e *expression) either() value {
	e.depth++
	if e.depth > 4*source.MaxDepth {
		return e.unsupported()
	}
	defer func() { e.depth-- }()
	v := e.concatenation()
	for e.takes("or") {
		if other := e.concatenation(); v.blank || !v.isMissing() && v.item == nil && v.text == "" {
			v = other
		}
	}
	return v
}

// concatenation parses `A ~ B`, and `A + B` unless both are numbers.
func (e *expression) concatenation() value {
	v := e.filtered()
	for len(e.tokens) > 0 && (e.tokens[0] == "~" || e.tokens[0] == "+") {
		operator := e.next()
		other := e.filtered()
		if operator == "+" && number.MatchString(v.text) && number.MatchString(other.text) {
			return e.unsupported()
		}
		v = e.check(joined(v, other))
	}
	return v
}

// textFilters are the filters from text to text. Those with strings.Clone leave the text as it is.
var textFilters = map[string]func(string) string{
	"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace,
	"string": strings.Clone, "mandatory": strings.Clone, "expanduser": strings.Clone,
}

// filtered parses `A | FILTER(ARGUMENTS)`.
func (e *expression) filtered() value {
	v := e.indexed()
	for e.takes("|") {
		name := e.next()
		var args []value
		if e.takes("(") {
			args = e.arguments()
		}
		switch {
		case (name == "default" || name == "d") && len(args) > 0:
			orEmpty := len(args) > 1 && args[1].text == "True"
			if v.isMissing() && !v.blank || orEmpty && v.item == nil && v.text == "" {
				v = args[0]
			}
		case name == "first" && v.item != nil:
			v = e.check(v.item("0"))
		case name == "int" && (v.isMissing() || number.MatchString(v.text)):
		case textFilters[name] != nil && v.item == nil:
			v.text = textFilters[name](v.text)
		default:
			e.unsupported()
		}
	}
	return v
}

func (e *expression) arguments() (args []value) {
	for e.err == nil && !e.takes(")") {
		if len(args) > 0 {
			e.expect(",")
		}
		args = append(args, e.either())
	}
	return args
}

// indexed parses `A.KEY` and `A[KEY]`.
func (e *expression) indexed() value {
	v := e.operand()
	for e.err == nil {
		var key value
		switch {
		case e.takes("."):
			key.text = e.next()
		case e.takes("["):
			key = e.either()
			e.expect("]")
		default:
			return v
		}
		switch {
		case v.isMissing():
		case v.item == nil || key.isMissing() || key.item != nil:
			e.unsupported()
		default:
			v = e.check(v.item(key.text))
		}
	}
	return v
}

func (e *expression) operand() value {
	switch token := e.next(); {
	case token == "(":
		defer e.expect(")")
		return e.either()
	case len(token) > 1 && (token[0] == '\'' || token[0] == '"'):
		return value{text: token[1 : len(token)-1]}
	case number.MatchString(token):
		return value{text: token}
	case token == "true" || token == "True":
		return value{text: "True"}
	case token == "lookup" && e.takes("("):
		return e.environment(e.arguments())
	case identifier.MatchString(token):
		return e.check(e.lookUp(token, e.depth))
	}
	return e.unsupported()
}

// environment evaluates lookup('env', NAME). No other lookup is supported, since others may run a program or read a file.
func (e *expression) environment(args []value) value {
	if len(args) != 2 || !slices.Contains([]string{"env", "ansible.builtin.env"}, args[0].text) {
		return e.unsupported()
	}
	if text := e.reader.getenv(args[1].text); text != "" {
		return value{text: text}
	}
	return value{missing: fmt.Errorf("the environment variable %s is not set", args[1].text), blank: true}
}
