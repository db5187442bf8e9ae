package change_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	_ "muster/hostops" //nolint:depguard // It links every folder that registers a handler.
	"muster/hostops/internal/change"
)

func importOp(t *testing.T) *types.Scope {
	t.Helper()
	const path = "muster/internal/op"
	compiled, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	open := func(string) (io.ReadCloser, error) { return os.Open(strings.TrimSpace(string(compiled))) }
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
	if err != nil {
		t.Fatal(err)
	}
	return pkg.Scope()
}

// An operation without a handler would otherwise show only in the middle of a repair.
func TestEveryOperationHasOneHandler(t *testing.T) {
	scope := importOp(t)
	interfaceOf := func(name string) (*types.Interface, bool) {
		found, ok := scope.Lookup(name).Type().Underlying().(*types.Interface)
		return found, ok
	}
	anyOp, _ := interfaceOf("Op")
	operations := 0
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		if _, isType := object.(*types.TypeName); !isType || types.IsInterface(object.Type()) || !types.Implements(object.Type(), anyOp) {
			continue
		}
		// The agent carries these out itself, since they are no work of one host.
		if name == "Each" || name == "TakeBackup" {
			continue
		}
		operations++
		var own, fitting int
		for _, handled := range change.Handled() {
			if wanted, isInterface := interfaceOf(handled.Name()); isInterface && types.Implements(object.Type(), wanted) {
				fitting++
			} else if handled.Name() == name {
				own++
			}
		}
		if own == 0 && fitting != 1 {
			t.Errorf("op.%s has %d handlers", name, fitting)
		}
	}
	if operations < 30 {
		t.Errorf("only %d operations were found", operations)
	}
}
