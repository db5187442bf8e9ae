package change

import (
	"maps"
	"reflect"
	"slices"
)

// Handled lists the types that have a handler.
func Handled() []reflect.Type { return slices.Collect(maps.Keys(handlers)) }
