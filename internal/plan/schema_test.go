package plan

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

func TestTheSchemaHasTheKeysThatAreRead(t *testing.T) {
	schema := Schema()
	for written, part := range map[string]*jsonschema.Schema{
		"{zzzzzzzz: 1}": schema, "{budget: {zzzzzzzz: 1}}": schema.Properties["budget"], "{tasks: [{zzzzzzzz: 1}]}": schema.Properties["tasks"].Items,
	} {
		_, err := Parse("plan.yml", []byte(written), Defaults{})
		_, known, _ := strings.Cut(err.Error(), "one of: ")
		if diff := cmp.Diff(strings.Split(known, ", "), slices.Sorted(maps.Keys(part.Properties))); diff != "" {
			t.Errorf("%v (-read +schema):\n%s", err, diff)
		}
		for key, property := range part.Properties {
			if property.Description == "" {
				t.Errorf("%s has no meaning", key)
			}
		}
	}
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	resolved, err := Schema().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	const reader = "{goal: g, tasks: [{id: a, role: reviewer, "
	plans := map[string]bool{
		reader + "run: true, timeout: 1h 30m, depends_on: }], budget: {usd: 2.5}, schema_version: 2}": true,
		reader + "run: x, timeout: 10}]}":   false,
		reader + "run: x, attempts: 0}]}":   false,
		reader + "run: x, tier: best}]}":    false,
		reader + "run: x, acceptence: x}]}": false,
		reader + "}]}":                      false,
		"{goal: g, tasks: []}":              false,
	}
	examples, _ := filepath.Glob("../../examples/*.yml")
	for _, path := range examples {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		plans[string(content)] = true
	}
	for written, valid := range plans {
		var value any
		if err := yaml.Unmarshal([]byte(written), &value); err != nil {
			t.Fatal(err)
		}
		encoded, _ := json.Marshal(value)
		if err := json.Unmarshal(encoded, &value); err != nil {
			t.Fatal(err)
		}
		_, readErr := Parse("plan.yml", []byte(written), Defaults{Backend: "claude"})
		if schemaErr := resolved.Validate(value); (schemaErr == nil) != valid || (readErr == nil) != valid {
			t.Errorf("%s\nthe schema says %v, and the reader %v", written, schemaErr, readErr)
		}
	}
}
