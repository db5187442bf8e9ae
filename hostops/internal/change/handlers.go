package change

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"muster/internal/op"
)

type handler func(context.Context, *Host, op.Op) (op.Result, error)

// handlers is written only while packages are initialized.
var handlers = map[reflect.Type]handler{}

// Register names the function that carries out operations of type O. Call it
// from init, in the file that has the function. If O is an interface, the
// function gets every such operation that has no handler of its own.
func Register[O op.Op](handle func(context.Context, *Host, O) (op.Result, error)) {
	kind := reflect.TypeFor[O]()
	if handlers[kind] != nil {
		panic(fmt.Sprintf("%s has two handlers", kind))
	}
	handlers[kind] = func(ctx context.Context, h *Host, o op.Op) (op.Result, error) {
		typed, _ := o.(O)
		return handle(ctx, h, typed)
	}
}

// Do carries out an operation with its handler.
func (h *Host) Do(ctx context.Context, o op.Op) (op.Result, error) {
	handle, err := handlerFor(o)
	if err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	result, err := handle(ctx, h, o)
	if errors.Is(err, op.ErrBlocked) || errors.Is(err, op.ErrDeclined) {
		result.Change = op.Harmless
	}
	return result, err
}

func handlerFor(o op.Op) (handler, error) {
	own := reflect.TypeOf(o)
	if handle := handlers[own]; handle != nil {
		return handle, nil
	}
	var fitting []handler
	for kind, handle := range handlers {
		if own != nil && kind.Kind() == reflect.Interface && own.Implements(kind) {
			fitting = append(fitting, handle)
		}
	}
	if len(fitting) != 1 {
		return nil, fmt.Errorf("muster has a bug: the operation %T has %d handlers", o, len(fitting))
	}
	return fitting[0], nil
}
