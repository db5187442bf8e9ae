package cli

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var extend = flag.Bool("extend", false, "add what is new to testdata/contract.txt")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

// testdata/contract.txt only ever grows. The exported constants and struct tags
// in it are the finding codes, plays, actions, refusal codes and JSON fields.
func TestNothingThatWasPromisedIsGoneOrChanged(t *testing.T) {
	offered := []string{fmt.Sprintf("exit ok=%d usage=%d findings=%d incomplete=%d refused=%d stopped=%d",
		ExitOK, ExitUsage, ExitFindings, ExitIncomplete, ExitRefused, ExitStopped)}
	for _, cmd := range everyCommand(Root()) {
		offered = append(offered, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			offered = append(offered, cmd.CommandPath()+" --"+f.Name)
			if f.Shorthand != "" {
				offered = append(offered, cmd.CommandPath()+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	for _, m := range regexp.MustCompile(`describe\("(\w+)", "[^"]*"(.*)\)`).FindAllStringSubmatch(read(t, "../report/metrics.go"), -1) {
		offered = append(offered, "metric muster_"+m[1]+m[2])
	}
	for _, pkg := range []string{"agent", "cluster", "hostops", "inventory", "plays"} {
		offered = append(offered, exported(t, pkg)...)
	}
	promised := strings.Split(strings.TrimSpace(read(t, "testdata/contract.txt")), "\n")
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("broken: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(offered, promised...))))
	if *extend {
		if err := os.WriteFile("testdata/contract.txt", []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if len(all) > len(promised) {
		t.Error("something new is offered; if it is to be kept for good, run this test with -extend")
	}
}

func exported(t *testing.T, pkg string) (lines []string) {
	t.Helper()
	add := func(name *ast.Ident, owner, rest string) {
		if name.IsExported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s%s %s", pkg, owner, name, rest)))
		}
	}
	paths, _ := filepath.Glob("../../" + pkg + "/*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				if n.Recv == nil {
					add(n.Name, "", signature(n.Type))
				} else if owner := strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*"); ast.IsExported(owner) {
					add(n.Name, owner+".", signature(n.Type))
				}
			case *ast.ValueSpec:
				for i, name := range n.Names {
					add(name, "", valueOf(n, i))
				}
			case *ast.TypeSpec:
				fields, isStruct := n.Type.(*ast.StructType)
				if !isStruct {
					add(n.Name, "", types.ExprString(n.Type))
					break
				}
				add(n.Name, "", "struct")
				for _, f := range fields.Fields.List {
					rest, names := types.ExprString(f.Type), f.Names
					if names == nil {
						names = []*ast.Ident{{Name: rest[strings.LastIndex(rest, ".")+1:]}}
					}
					if f.Tag != nil {
						rest += " " + f.Tag.Value
					}
					for i := 0; n.Name.IsExported() && i < len(names); i++ {
						add(names[i], n.Name.Name+".", rest)
					}
				}
			default:
				return true
			}
			return false
		})
	}
	return lines
}

// valueOf gives a typed or literal value. A computed one, such as a default time, may change.
func valueOf(spec *ast.ValueSpec, i int) string {
	if i >= len(spec.Values) {
		return ""
	}
	if spec.Type != nil {
		return types.ExprString(spec.Type) + " = " + types.ExprString(spec.Values[i])
	}
	if literal, ok := spec.Values[i].(*ast.BasicLit); ok {
		return "= " + literal.Value
	}
	return ""
}

// signature leaves out the names of parameters, which callers cannot depend on.
func signature(f *ast.FuncType) string {
	list := func(fields *ast.FieldList) string {
		var all []string
		for i := 0; fields != nil && i < len(fields.List); i++ {
			all = append(all, slices.Repeat([]string{types.ExprString(fields.List[i].Type)}, max(1, len(fields.List[i].Names)))...)
		}
		return "(" + strings.Join(all, ", ") + ")"
	}
	return list(f.Params) + " " + list(f.Results)
}
