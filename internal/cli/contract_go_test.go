package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// goContract lists what the public packages offer, as the compiler sees them.
func goContract(t *testing.T) []string {
	t.Helper()
	paths := []string{"muster/agent", "muster/cluster", "muster/hostops", "muster/inventory", "muster/plays"}
	built := build(t, paths)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(built[path].Export)
	})
	var public []*types.Package
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, pkg)
	}
	api := newGoAPI(public...)
	lines := api.lines()
	for path, pkg := range built {
		if !strings.HasPrefix(path, "muster/plays") {
			continue
		}
		var sources []string
		for _, name := range pkg.GoFiles {
			sources = append(sources, read(t, filepath.Join(pkg.Dir, name)))
		}
		_, info := typeCheck(t, path, compiled, sources...)
		lines = append(lines, api.storedCodes(info)...)
	}
	return lines
}

type builtPackage struct {
	ImportPath, Export, Dir string
	GoFiles                 []string
}

func build(t *testing.T, paths []string) map[string]builtPackage {
	t.Helper()
	args := append([]string{"list", "-export", "-deps", "-json=ImportPath,Export,Dir,GoFiles"}, paths...)
	list := exec.CommandContext(t.Context(), "go", args...)
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	built := map[string]builtPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg builtPackage
		if err := decoder.Decode(&pkg); err != nil {
			t.Fatal(err)
		}
		built[pkg.ImportPath] = pkg
	}
	return built
}

func typeCheck(t *testing.T, path string, imports types.Importer, sources ...string) (*types.Package, *types.Info) {
	t.Helper()
	positions := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(positions, path, source, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	pkg, err := (&types.Config{Importer: imports}).Check(path, positions, files, info)
	if err != nil {
		t.Fatal(err)
	}
	return pkg, info
}

// A goAPI writes each type under the name by which callers know it, so that a
// type may move to an internal package as long as an alias stays behind.
type goAPI struct {
	public []*types.Package
	// released is keyed by the import path and name of a type's declaration.
	released map[string]types.Object
}

func newGoAPI(public ...*types.Package) goAPI {
	api := goAPI{public: public, released: map[string]types.Object{}}
	for _, object := range api.exported() {
		name, isType := object.(*types.TypeName)
		named, isNamed := types.Unalias(object.Type()).(*types.Named)
		if isType && isNamed && (!name.IsAlias() || api.released[named.String()] == nil) {
			api.released[named.String()] = name
		}
	}
	return api
}

func (api goAPI) exported() (objects []types.Object) {
	for _, pkg := range api.public {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, pkg.Scope().Lookup(name))
			}
		}
	}
	return objects
}

func (api goAPI) lines() (lines []string) {
	for _, object := range api.exported() {
		from := object.Pkg()
		name := from.Name() + "." + object.Name()
		switch object := object.(type) {
		case *types.Const:
			lines = append(lines, name+" "+api.constant(object))
		case *types.Func:
			lines = append(lines, name+" "+api.signature(object.Signature(), from))
		case *types.TypeName:
			lines = append(lines, name+" "+api.spell(object.Type().Underlying(), from))
			lines = append(lines, api.fields(name, object.Type(), from)...)
			lines = append(lines, api.methods(name, object.Type(), from)...)
		default:
			lines = append(lines, name+" "+api.spell(object.Type(), from))
		}
	}
	return lines
}

func (api goAPI) constant(c *types.Const) string {
	switch kind := api.spell(c.Type(), c.Pkg()); {
	case kind == "time.Duration":
		// These are defaults, which a release may tune.
		return kind
	case strings.HasPrefix(kind, "untyped"):
		return "= " + c.Val().ExactString()
	default:
		return kind + " = " + c.Val().ExactString()
	}
}

func (api goAPI) fields(owner string, t types.Type, from *types.Package) (lines []string) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	structure, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for i := range structure.NumFields() {
		field := structure.Field(i)
		if field.Embedded() && api.released[types.Unalias(field.Type()).String()] == nil {
			// Its fields are promoted, and are listed under no name of their own.
			lines = append(lines, api.fields(owner, field.Type(), from)...)
		}
		if !field.Exported() {
			continue
		}
		line := owner + "." + field.Name() + " " + api.spell(field.Type(), from)
		if tag := structure.Tag(i); tag != "" {
			line += " `" + tag + "`"
		}
		lines = append(lines, line)
	}
	return lines
}

func (api goAPI) methods(owner string, t types.Type, from *types.Package) (lines []string) {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f, ok := method.Obj().(*types.Func); ok && f.Exported() {
			lines = append(lines, owner+"."+f.Name()+" "+api.signature(f.Signature(), from))
		}
	}
	// A method that moves to the pointer is lost to callers who hold a value.
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, owner+"."+method.Obj().Name()+" needs no pointer")
		}
	}
	return lines
}

// spell writes a type as the source of a public package would.
func (api goAPI) spell(t types.Type, from *types.Package) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := api.released[t.String()]
		switch {
		case name == nil:
			return types.TypeString(t, (*types.Package).Name)
		case name.Pkg() == from:
			return name.Name()
		}
		return name.Pkg().Name() + "." + name.Name()
	case *types.Pointer:
		return "*" + api.spell(t.Elem(), from)
	case *types.Slice:
		return "[]" + api.spell(t.Elem(), from)
	case *types.Map:
		return "map[" + api.spell(t.Key(), from) + "]" + api.spell(t.Elem(), from)
	case *types.Signature:
		return "func " + api.signature(t, from)
	case *types.Struct:
		return "struct"
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

// signature leaves out the names of parameters, which callers cannot depend on.
func (api goAPI) signature(f *types.Signature, from *types.Package) string {
	list := func(tuple *types.Tuple) (all []string) {
		for v := range tuple.Variables() {
			all = append(all, api.spell(v.Type(), from))
		}
		return all
	}
	params := list(f.Params())
	if f.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	return fmt.Sprintf("(%s) (%s)", strings.Join(params, ", "), strings.Join(list(f.Results()), ", "))
}

// storedCodes finds the actions and refusal codes that a package spells out.
// They reach plans and receipts whether or not an exported constant names them.
func (api goAPI) storedCodes(info *types.Info) (lines []string) {
	labels := map[string]string{"plays.Action": "action ", "plays.RefusalCode": "refusal "}
	for _, expression := range info.Types {
		if expression.Value == nil {
			continue
		}
		label := labels[api.spell(expression.Type, nil)]
		if label != "" && constant.StringVal(expression.Value) != "" {
			lines = append(lines, label+constant.StringVal(expression.Value))
		}
	}
	return lines
}

type onePackage struct{ pkg *types.Package }

func (p onePackage) Import(string) (*types.Package, error) { return p.pkg, nil }

func TestTheContractAllowsAMoveAndCatchesABreak(t *testing.T) {
	const declarations = "type Action string\n" +
		"const Stop Action = \"stop\"\n" +
		"type Step struct { Action Action `json:\"action\"` }\n" +
		"func (Step) Next(int) []Step { return nil }\n"
	const aliases = "import \"model\"\ntype Action = model.Action\ntype Step = model.Step\nconst Stop = model.Stop\n"
	offered := func(internal, public string) []string {
		model, info := typeCheck(t, "model", nil, "package model\n"+internal)
		pkg, publicInfo := typeCheck(t, "plays", onePackage{model}, "package plays\n"+public)
		api := newGoAPI(pkg)
		return slices.Concat(api.lines(), api.storedCodes(info), api.storedCodes(publicInfo))
	}
	missing := func(lines, from []string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(from, line) })
	}
	promised := offered("", declarations)
	for name, c := range map[string]struct {
		old, replacement string
		broken, grown    bool
	}{
		"only moved":       {},
		"a removed name":   {"const Stop = model.Stop", "", true, false},
		"a lost method":    {"Next", "next", true, false},
		"a new receiver":   {"(Step)", "(*Step)", true, false},
		"a signature":      {"(int)", "(...int)", true, true},
		"a value":          {`"stop"`, `"halt"`, true, true},
		"a field's type":   {"Action Action", "Action string", true, true},
		"a tag":            {`"action"`, `"verb"`, true, true},
		"a new field":      {"struct {", "struct { Host string;", false, true},
		"a new method":     {"func (Step)", "func (*Step) Undo() {}\nfunc (Step)", false, true},
		"a private action": {"type Step struct", "const start Action = \"start\"\ntype Step struct", false, true},
	} {
		edit := strings.NewReplacer(c.old, c.replacement).Replace
		now := offered(edit(declarations), edit(aliases))
		if missing(promised, now) != c.broken || missing(now, promised) != c.grown {
			t.Errorf("%s: %q became %q", name, promised, now)
		}
	}
}
