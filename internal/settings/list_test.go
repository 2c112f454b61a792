package settings

import (
	"reflect"
	"slices"
	"testing"
)

func TestEveryFieldIsListedUnderItsKey(t *testing.T) {
	var fields []string
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.Type.Kind() != reflect.Map {
			fields = append(fields, field.Name)
		}
	}
	if listed := Defaults(); len(listed) != len(fields) {
		t.Errorf("Settings has %v, but only these are named after a key: %v", fields, listed)
	}
}

func TestKeys(t *testing.T) {
	for written, want := range map[string]Key{
		"max_lanes": {"max_lanes"}, "a.gpt-5.5-pro.b": {"a", "gpt-5.5-pro", "b"}, `a."b.c".d`: {"a", "b.c", "d"}, `a."4o"`: {"a", "4o"},
		"": nil, "a..b": nil, "a.": nil, `a"b`: nil, "a b": nil,
	} {
		got, err := ParseKey(written)
		if !slices.Equal(got, want) || (err != nil) != (want == nil) || err == nil && got.String() != written {
			t.Errorf("%s gives %q, %v; want %q", written, []string(got), err, []string(want))
		}
	}
}
