package op

import (
	"reflect"
	"testing"
)

func TestWithLosesNoNeed(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Needs]()) {
		var one Needs
		switch value := reflect.ValueOf(&one).Elem().FieldByIndex(field.Index); {
		case field.Name == "EtcdOnly":
			// That one asks for less.
			continue
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.Kind() == reflect.String:
			value.SetString("h1")
		case value.Kind() == reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		default:
			value.Set(reflect.New(field.Type.Elem()))
		}
		if !reflect.DeepEqual(one.With(Needs{}), one) || !reflect.DeepEqual(Needs{}.With(one), one) {
			t.Errorf("%s is lost", field.Name)
		}
	}
}
