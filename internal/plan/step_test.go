package plan

import (
	"reflect"
	"testing"

	"muster/cluster"
)

// eachHostID makes what is missing on the way to each host that a value can name.
// It leaves out a snapshot, whose host is only where a file is read from.
func eachHostID(v reflect.Value, at string, visit func(at string, id reflect.Value)) {
	switch {
	case v.Type() == reflect.TypeFor[cluster.HostID]():
		visit(at, v)
	case !v.CanSet() || v.Type() == reflect.TypeFor[*cluster.Snapshot]():
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		eachHostID(v.Elem(), at, visit)
	case v.Kind() == reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		eachHostID(v.Index(0), at, visit)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			eachHostID(v.Field(i), at+"."+v.Type().Field(i).Name, visit)
		}
	}
}

func TestEveryHostOfAStepIsRenamedAndOnlyInTheCopy(t *testing.T) {
	var step Step
	eachHostID(reflect.ValueOf(&step).Elem(), "", func(_ string, id reflect.Value) { id.SetString("second") })
	copied := step.WithHosts(func(cluster.HostID) cluster.HostID { return "first" })
	for want, s := range map[string]*Step{"second": &step, "first": &copied} {
		eachHostID(reflect.ValueOf(s).Elem(), "Step", func(at string, id reflect.Value) {
			if id.String() != want {
				t.Errorf("%s is %q, want %q", at, id, want)
			}
		})
	}
}
