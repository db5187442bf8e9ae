package hostops

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
	"muster/inventory"
)

// A declaration is a function, a variable or a constant of a package under internal.
type declaration struct {
	pkg  string
	node ast.Node
	// embedded is the text of the script that a variable embeds.
	embedded string
}

// source has the declarations by package and name. Methods of one name share an entry.
type source map[[2]string][]declaration

func readSource(t *testing.T) source {
	t.Helper()
	all := source{}
	paths, _ := filepath.Glob("internal/*/*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		add := func(name string, node ast.Node, doc *ast.CommentGroup) {
			d := declaration{pkg: file.Name.Name, node: node}
			if doc != nil {
				if name, embeds := strings.CutPrefix(doc.List[len(doc.List)-1].Text, "//go:embed "); embeds {
					text, _ := os.ReadFile(filepath.Join(filepath.Dir(path), name))
					d.embedded = string(text)
				}
			}
			all[[2]string{d.pkg, name}] = append(all[[2]string{d.pkg, name}], d)
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				add(decl.Name.Name, decl, nil)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if value, ok := spec.(*ast.ValueSpec); ok {
						add(value.Names[0].Name, value, cmp.Or(value.Doc, decl.Doc))
					}
				}
			}
		}
	}
	return all
}

func nameOf(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.Ident:
		return expr.Name
	case *ast.BasicLit:
		text, _ := strconv.Unquote(expr.Value)
		return text
	}
	return ""
}

// find returns the declarations that an expression names.
func (s source) find(pkg string, expr ast.Expr) []declaration {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		if found := s[[2]string{nameOf(selector.X), selector.Sel.Name}]; found != nil {
			return found
		}
	}
	return s[[2]string{pkg, nameOf(expr)}]
}

// textOf evaluates a sum of scripts.
func (s source) textOf(pkg string, expr ast.Expr) (text string) {
	switch expr := expr.(type) {
	case *ast.BinaryExpr:
		return s.textOf(pkg, expr.X) + s.textOf(pkg, expr.Y)
	case *ast.BasicLit:
		return nameOf(expr)
	case *ast.CallExpr:
		// probe.PathScript writes a function, which the probe has too.
		return regexp.MustCompile(`(?ms)^` + nameOf(expr.Args[0]) + `\(\) \{$.*?^\}\n`).FindString(probeJob().Privileged)
	}
	for _, d := range s.find(pkg, expr) {
		if value, ok := d.node.(*ast.ValueSpec); ok && len(value.Values) > 0 {
			return s.textOf(d.pkg, value.Values[0])
		}
		text = d.embedded
	}
	return text
}

func probeJob() script.Job {
	dialer := NewDialer(Options{})
	defer dialer.Close()
	return dialer.Reader(inventory.Host{}, "").prober.Job(op.Needs{})
}

// A job is what one Go function puts into a script.Job.
type job struct {
	privileged, survey string
	// own are the inputs that the function names itself, and shared are those from functions that it calls.
	own, shared []string
	commands    bool
	// locked is set if the job runs under the lock, which gives it its limit. entries are the shell functions that it is run by.
	locked  bool
	entries []string
}

func (s source) gather(j *job, d declaration, inputs *[]string) {
	ast.Inspect(d.node, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.CompositeLit:
			j.commands = j.commands || nameOf(n.Type) == "Commands"
			for _, element := range n.Elts {
				if pair, ok := element.(*ast.KeyValueExpr); ok {
					s.gatherField(j, d.pkg, nameOf(n.Type), pair, inputs)
				}
			}
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				if index, ok := target.(*ast.IndexExpr); ok && strings.EqualFold(nameOf(index.X), "inputs") {
					*inputs = append(*inputs, s.keysOf(index.Index)...)
				} else if nameOf(target) == "Privileged" {
					j.privileged = s.textOf(d.pkg, n.Rhs[0])
				}
			}
		case *ast.CallExpr:
			s.gatherCall(j, d, n)
		}
		return true
	})
}

// keysOf takes `name + "_request"` for the inputs of etcd's probe.
func (source) keysOf(key ast.Expr) []string {
	if _, isSum := key.(*ast.BinaryExpr); isSum {
		return slices.Collect(maps.Keys(etcd.ProbeInputs()))
	}
	return []string{nameOf(key)}
}

func (s source) gatherField(j *job, pkg, of string, pair *ast.KeyValueExpr, inputs *[]string) {
	switch of + " " + nameOf(pair.Key) {
	case "Job Privileged":
		j.privileged += "\n" + s.textOf(pkg, pair.Value)
	case "Job Unprivileged", "Job Gate":
		j.survey += "\n" + s.textOf(pkg, pair.Value)
	}
	if of == "Inputs" {
		*inputs = append(*inputs, nameOf(pair.Key))
	}
}

func (s source) gatherCall(j *job, d declaration, call *ast.CallExpr) {
	j.locked = j.locked || nameOf(call.Fun) == "Call" || nameOf(call.Fun) == "Run"
	for _, argument := range call.Args {
		if _, literal := argument.(*ast.BasicLit); literal && nameOf(call.Fun) != "PathScript" {
			j.entries = append(j.entries, nameOf(argument))
		}
	}
	for _, called := range s.find(d.pkg, call.Fun) {
		f, isFunction := called.node.(*ast.FuncDecl)
		if !isFunction || f == d.node || called.pkg == "script" && d.pkg != "script" || f.Name.Name == "Call" {
			continue
		}
		takesJob := slices.ContainsFunc(f.Type.Params.List, func(p *ast.Field) bool { return nameOf(p.Type) == "Job" })
		givesInputs := f.Type.Results != nil && nameOf(f.Type.Results.List[0].Type) == "Inputs"
		if givesInputs || takesJob && called.pkg != "script" && f.Name.Name != "Run" {
			s.gather(j, called, &j.shared)
		}
	}
}

func makesJob(node ast.Node) (found bool) {
	for n := range ast.Preorder(node) {
		literal, ok := n.(*ast.CompositeLit)
		found = found || ok && nameOf(literal.Type) == "Job"
	}
	return found
}

// entriesFor finds the names of shell functions that the callers of a Go function pass to it.
func (s source) entriesFor(key [2]string) (entries []string) {
	for other, declarations := range s {
		for _, d := range declarations {
			for node := range ast.Preorder(d.node) {
				if call, ok := node.(*ast.CallExpr); ok && other[0] == key[0] && nameOf(call.Fun) == key[1] {
					for _, argument := range call.Args {
						entries = append(entries, nameOf(argument))
					}
				}
			}
		}
	}
	return entries
}

// checkScript fails if a variable may be unset where it is read, or if one of the inputs that must be read never is.
func checkScript(t *testing.T, name string, scripts, given, mustRead []string) {
	t.Helper()
	prelude, _ := os.ReadFile("internal/script/prelude.sh")
	read := map[string]bool{}
	for _, text := range scripts {
		use, err := scripttest.UseOf(string(prelude)+text, append(given, "mark"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if len(use.Unset) > 0 {
			t.Errorf("%s: its script may read these unset: %q", name, slices.Sorted(maps.Keys(use.Unset)))
		}
		maps.Copy(read, use.Read)
	}
	// elevate.sh reads these.
	read["repeatable"], read["login_uid"] = true, true
	for _, input := range mustRead {
		if !read[input] {
			t.Errorf("%s: its script never reads the input %s", name, input)
		}
	}
}

// setByTheLock reports whether the script that runs before every change assigns to a variable.
func setByTheLock(t *testing.T, name string) bool {
	t.Helper()
	text, err := os.ReadFile("internal/script/lock.sh")
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?m)^\s*(` + name + `=|for ` + name + ` in|read -r ([\w ]+ )?` + name + ` )`).Match(text)
}

func TestEachScriptGetsTheInputsThatItReadsAndSetsItsOtherVariables(t *testing.T) {
	all := readSource(t)
	checked := 0
	for key, declarations := range all {
		for _, d := range declarations {
			if !makesJob(d.node) || key == [2]string{"probe", "Job"} {
				continue
			}
			var j job
			all.gather(&j, d, &j.own)
			for _, entry := range slices.Concat(j.entries, all.entriesFor(key)) {
				if entry != "" && strings.Contains("\n"+j.privileged, "\n"+entry+"() {") {
					j.privileged += "\n(" + entry + ")"
				}
			}
			given := slices.Concat(j.own, j.shared)
			if i := slices.IndexFunc(given, func(input string) bool { return j.locked && setByTheLock(t, input) }); i >= 0 {
				t.Errorf("%s: the lock's script overwrites the input %s", key, given[i])
			}
			// The prober gives a distribution's ListJob its limit.
			if j.locked || key[1] == "listJob" {
				given = append(given, "limit")
			}
			if j.commands {
				j.privileged += "\nwithin \"$limit\" command"
			}
			checkScript(t, key[0]+"."+key[1], []string{j.privileged, j.survey}, given, j.own)
			checked++
		}
	}
	if checked < 50 {
		t.Errorf("only %d jobs were found", checked)
	}
}

func TestTheProbeGetsTheInputsThatItReadsAndSetsItsOtherVariables(t *testing.T) {
	j := probeJob()
	inputs := slices.Collect(maps.Keys(j.Inputs))
	// The functions that test for a distribution are named in inputs.
	var detections string
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(slices.Collect(maps.Values(j.Inputs)), " "), ":", " ")) {
		if strings.Contains(j.Gate, "\n"+word+"() {") {
			detections += "\n(" + word + ")"
		}
	}
	checkScript(t, "the probe", []string{j.Privileged + detections, j.Gate + detections}, inputs, nil)
}

func TestAScriptThatLacksAnInputRunsNothingWithIt(t *testing.T) {
	found := scripttest.Run(t, script.Job{Unprivileged: scripttest.WithoutSudo, Privileged: `tell before yes; tell path "$staging/"`})
	if !found.Has("before") || found.Has("path") {
		t.Errorf("got %v", found)
	}
}
