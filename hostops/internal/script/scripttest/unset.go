package scripttest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Use is what a script does with its variables.
type Use struct {
	// Read has every variable that is expanded.
	Read map[string]bool
	// Unset has those that may not be set by then and have no default there, each as "$name in function".
	Unset map[string]bool
}

// UseOf follows a script from its top through every function that it calls. Only the given variables are set at first.
func UseOf(text string, given []string) (Use, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil {
		return Use{}, err
	}
	f := &flow{Use: Use{map[string]bool{}, map[string]bool{}}, functions: map[string]*syntax.Stmt{}, returns: &ends{}}
	f.calling = []string{"the script"}
	syntax.Walk(file, func(node syntax.Node) bool {
		if declared, ok := node.(*syntax.FuncDecl); ok {
			f.functions[declared.Name.Value] = declared.Body
		}
		return true
	})
	f.list(file.Stmts, set{}.with(given...))
	return f.Use, nil
}

// A set has the variables that are set on every way to some point. It is nil if no way leads there.
type set map[string]bool

func (s set) with(names ...string) set {
	s = maps.Clone(s)
	for _, name := range names {
		s[name] = true
	}
	return s
}

func (s set) or(other set) set {
	if s == nil {
		return other
	}
	s = maps.Clone(s)
	maps.DeleteFunc(s, func(name string, _ bool) bool { return other != nil && !other[name] })
	return s
}

// arguments counts the positional parameters that are set.
func (s set) arguments() (n int) {
	for s[strconv.Itoa(n+1)] {
		n++
	}
	return n
}

func (s set) withArguments(n int) set {
	s = maps.Clone(s)
	for i := 1; s != nil && i <= 9; i++ {
		if delete(s, strconv.Itoa(i)); i <= n {
			s[strconv.Itoa(i)] = true
		}
	}
	return s
}

// count is the fewest fields that the words expand to.
func (s set) count(words []*syntax.Word) (n int) {
	for _, word := range words {
		switch first := word.Parts[0].(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			n += min(len(word.Parts)-1, 1)
		case *syntax.DblQuoted:
			if all := expansionIn(first); all == "@" {
				n += s.arguments() - 1
			}
			n++
		default:
			n++
		}
	}
	return n
}

// expansionIn names the first parameter that a node expands, or is empty.
func expansionIn(node syntax.Node) string {
	for node := range syntax.Preorder(node) {
		if expansion, ok := node.(*syntax.ParamExp); ok {
			return expansion.Param.Value
		}
	}
	return ""
}

// ends tells a command's success from its failure, since a function may set its result only if it succeeds.
type ends struct{ ok, failed set }

func both(s set) ends            { return ends{s, s} }
func (e ends) either() set       { return e.ok.or(e.failed) }
func (e ends) or(with ends) ends { return ends{e.ok.or(with.ok), e.failed.or(with.failed)} }

type flow struct {
	Use
	functions    map[string]*syntax.Stmt
	calling      []string
	distribution string
	// returns are those of the function that is being followed, and breaks those of the loop.
	returns *ends
	breaks  set
}

func (f *flow) list(statements []*syntax.Stmt, in set) ends {
	out := ends{ok: in}
	for _, statement := range statements {
		out = f.statement(statement, out.either())
	}
	return out
}

func (f *flow) statement(statement *syntax.Stmt, in set) ends {
	if in == nil {
		return ends{}
	}
	for _, redirect := range statement.Redirs {
		f.expand(redirect, in)
	}
	out := f.command(statement.Cmd, in)
	mayBeMissing := func(r *syntax.Redirect) bool { return r.Op == syntax.RdrIn && r.Word.Lit() != "/proc/uptime" }
	if slices.ContainsFunc(statement.Redirs, mayBeMissing) {
		// The command does not run if its input cannot be opened.
		out.failed = out.failed.or(in)
	}
	if statement.Negated {
		return ends{out.failed, out.ok}
	}
	return out
}

func (f *flow) command(command syntax.Command, in set) ends {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return f.simple(c, in)
	case *syntax.Block:
		return f.list(c.Stmts, in)
	case *syntax.Subshell:
		f.subshell(c.Stmts, in)
	case *syntax.BinaryCmd:
		return f.binary(c, in)
	case *syntax.IfClause:
		return f.branch(c, in)
	case *syntax.CaseClause:
		return f.cases(c, in)
	case *syntax.WhileClause:
		condition := f.list(c.Cond, in)
		if c.Until {
			condition = ends{condition.failed, condition.ok}
		}
		return f.loop(c.Do, condition)
	case *syntax.ForClause:
		f.expand(c.Loop, in)
		if words, ok := c.Loop.(*syntax.WordIter); ok {
			return f.loop(c.Do, ends{in.with(words.Name.Value), in})
		}
	}
	return both(in)
}

func (f *flow) subshell(statements []*syntax.Stmt, in set) {
	inner := *f
	inner.returns = &ends{}
	inner.list(statements, in)
}

func (f *flow) binary(c *syntax.BinaryCmd, in set) ends {
	if c.Op == syntax.Pipe {
		f.subshell([]*syntax.Stmt{c.X}, in)
		f.subshell([]*syntax.Stmt{c.Y}, in)
		return both(in)
	}
	first := f.statement(c.X, in)
	if c.Op == syntax.AndStmt {
		return f.statement(c.Y, first.ok).or(ends{failed: first.failed})
	}
	return f.statement(c.Y, first.failed).or(ends{ok: first.ok})
}

func (f *flow) branch(c *syntax.IfClause, in set) ends {
	if c == nil {
		return ends{ok: in}
	}
	condition := f.list(c.Cond, in)
	return f.list(c.Then, condition.ok).or(f.branch(c.Else, condition.failed))
}

func (f *flow) cases(c *syntax.CaseClause, in set) (out ends) {
	f.expand(c.Word, in)
	unmatched := in
	for _, item := range c.Items {
		for _, pattern := range item.Patterns {
			if f.expand(pattern, in); pattern.Lit() == "*" {
				unmatched = nil
			}
		}
		out = out.or(f.list(item.Stmts, in))
	}
	return out.or(ends{ok: unmatched})
}

func (f *flow) loop(body []*syntax.Stmt, condition ends) ends {
	inner := *f
	inner.breaks = nil
	inner.list(body, condition.ok)
	return both(condition.failed.or(inner.breaks))
}

func (f *flow) simple(c *syntax.CallExpr, in set) ends {
	var words []string
	for _, word := range c.Args {
		f.expand(word, in)
		words = append(words, word.Lit())
	}
	for _, assign := range c.Assigns {
		f.expand(assign, in)
		in = in.with(assign.Name.Value)
	}
	switch line := strings.Join(words, " "); {
	case len(words) == 0:
	case words[0] == "read":
		in = in.with(words[1:]...)
	case line == "return 0":
		*f.returns = f.returns.or(ends{ok: in})
		return ends{}
	case line == "return ":
		// The status is in a variable.
		*f.returns = f.returns.or(both(in))
		return ends{}
	case words[0] == "return":
		// Without a status it follows a failure, as in `command || return`, or it ends a function that has no status to give.
		*f.returns = f.returns.or(ends{failed: in})
		return ends{}
	case len(words) == 4 && words[0] == "[":
		return test(words[1], c.Args[2], in)
	case strings.HasPrefix(line, "set --"):
		in = in.withArguments(in.count(c.Args[2:]))
	case line == "shift":
		in = in.withArguments(in.arguments() - 1)
	case words[0] == "break":
		f.breaks = f.breaks.or(in)
		return ends{}
	case words[0] == "exit" || words[0] == "continue":
		return ends{}
	default:
		return f.calls(c.Args, in)
	}
	return both(in)
}

// test knows that name is set where `[ -n "${name-}" ]` holds, and where `[ -z "${name-}" ]` does not.
func test(operator string, operand *syntax.Word, in set) ends {
	switch operator {
	case "-n":
		return ends{in.with(expansionIn(operand)), in}
	case "-z":
		return ends{in, in.with(expansionIn(operand))}
	}
	return both(in)
}

// runners run their arguments as a command, after so many of their own.
var runners = map[string]int{"ask": 1, "fenced": 1, "signal_process": 0}

func (f *flow) calls(words []*syntax.Word, in set) ends {
	name := words[0].Lit()
	if name != "" {
		if own, runs := runners[name]; runs && len(words) > own+1 {
			out := f.calls(words[own+1:], in)
			f.call(name, words[1:], out.either())
			return out
		}
		return f.call(name, words[1:], in)
	}
	// A command such as "${distribution}_probe" may be any function with that end. Within that one, $distribution is known.
	out := both(in)
	if quoted, ok := words[0].Parts[0].(*syntax.DblQuoted); ok {
		if end, ok := quoted.Parts[len(quoted.Parts)-1].(*syntax.Lit); ok {
			for function := range f.functions {
				if prefix, fits := strings.CutSuffix(function, end.Value); fits && cmp.Or(f.distribution, prefix) == prefix {
					inner := *f
					inner.distribution = prefix
					out = out.or(inner.call(function, words[1:], in))
				}
			}
		}
	}
	return out
}

func (f *flow) call(name string, arguments []*syntax.Word, in set) ends {
	body := f.functions[name]
	if body == nil || in == nil || slices.Contains(f.calling, name) {
		return both(in)
	}
	inner := *f
	inner.returns = &ends{}
	inner.calling = append(slices.Clip(f.calling), name)
	out := inner.statement(body, in.withArguments(in.count(arguments))).or(*inner.returns)
	return ends{out.ok.withArguments(in.arguments()), out.failed.withArguments(in.arguments())}
}

// isVariable leaves out the parameters that are always set, such as $? and $0.
var isVariable = regexp.MustCompile(`^([A-Za-z_]\w*|[1-9])$`)

func (f *flow) expand(node syntax.Node, in set) {
	use := func(name string, hasDefault bool) {
		if f.Read[name] = true; isVariable.MatchString(name) && !hasDefault && !in[name] {
			f.Unset["$"+name+" in "+f.calling[len(f.calling)-1]] = true
		}
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			f.subshell(n.Stmts, in)
			return false
		case *syntax.ParamExp:
			defaults := n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "-+=")
			if use(n.Param.Value, defaults); n.Exp != nil && n.Exp.Word != nil && strings.Contains(n.Exp.Op.String(), "+") {
				f.expand(n.Exp.Word, in.with(n.Param.Value))
				return false
			}
		case *syntax.BinaryArithm:
			for _, operand := range []syntax.ArithmExpr{n.X, n.Y} {
				if word, ok := operand.(*syntax.Word); ok && syntax.ValidName(word.Lit()) {
					use(word.Lit(), false)
				}
			}
		}
		return true
	})
}
