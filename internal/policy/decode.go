package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"lanes/internal/text"
)

// checkVersion comes before all else, since another version has other fields.
func checkVersion(document object, kind, key string) error {
	switch version, present := document[key]; {
	case !present || version == json.Number("1"):
		return nil
	case version == json.Number("2"):
		return fmt.Errorf("this is a version 2 %s (%s 2), which Lanes does not support; use version 1", kind, key)
	}
	return fmt.Errorf("%s.%s must be 1", kind, key)
}

// decode fills a struct from a document that has exactly its fields, but for those tagged optional.
// Throughout these formats no string is blank, no number is negative and only a pointer may be null.
func decode(document object, label string, into any) error {
	if err := conform(document, reflect.TypeOf(into).Elem(), label); err != nil {
		return err
	}
	return json.Unmarshal(canonical(document), into)
}

func conform(value any, want reflect.Type, label string) error {
	number, _ := value.(json.Number)
	switch kind := want.Kind(); {
	case kind == reflect.Pointer && value == nil:
	case kind == reflect.Pointer:
		return conform(value, want.Elem(), label)
	case kind == reflect.Int64:
		if n, err := number.Int64(); err != nil || n < 0 {
			return fmt.Errorf("%s must be a non-negative integer below 2^63", label)
		}
	case kind == reflect.Float64 || want == reflect.TypeFor[json.Number]():
		if f, err := number.Float64(); err != nil || f < 0 {
			return fmt.Errorf("%s must be a finite non-negative number", label)
		}
	case kind == reflect.String:
		if s, _ := value.(string); strings.TrimSpace(s) == "" {
			return fmt.Errorf("%s must be a non-empty string", label)
		}
	case kind == reflect.Slice:
		return conformList(value, want.Elem(), label)
	default:
		return conformObject(value, want, label)
	}
	return nil
}

func conformList(value any, want reflect.Type, label string) error {
	items, isList := value.([]any)
	if !isList {
		return fmt.Errorf("%s must be an array", label)
	}
	for i, item := range items {
		if err := conform(item, want, fmt.Sprintf("%s[%d]", label, i)); err != nil {
			return err
		}
	}
	return nil
}

func conformObject(value any, want reflect.Type, label string) error {
	fields, isObject := value.(object)
	if !isObject {
		return fmt.Errorf("%s must be an object", label)
	}
	typeOf := func(string) reflect.Type { return want.Elem() }
	if want.Kind() == reflect.Struct {
		types, err := matchFields(fields, want, label)
		if err != nil {
			return err
		}
		typeOf = func(key string) reflect.Type { return types[key] }
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := conform(fields[key], typeOf(key), label+"."+key); err != nil {
			return err
		}
	}
	return nil
}

// matchFields gives a struct's types by JSON key. It names what is missing
// and what is unexpected together, since a misspelt key is both.
func matchFields(fields object, want reflect.Type, label string) (map[string]reflect.Type, error) {
	types := map[string]reflect.Type{}
	var missing, unexpected, problems []string
	for _, field := range reflect.VisibleFields(want) {
		if key := field.Tag.Get("json"); key != "" {
			types[key] = field.Type
			if _, present := fields[key]; !present && field.Tag.Get("policy") != "optional" {
				missing = append(missing, key)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if types[key] == nil {
			unexpected = append(unexpected, text.Line(key, 60))
		}
	}
	if len(missing) > 0 {
		problems = append(problems, fmt.Sprintf("missing %s fields: %s", label, join(missing)))
	}
	if len(unexpected) > 0 {
		problems = append(problems, fmt.Sprintf("unexpected %s fields: %s", label, text.List(unexpected, 20)))
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return types, nil
}
