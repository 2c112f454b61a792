package plan

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"lanes/internal/role"
)

// meanings is what an editor shows for each key.
var meanings = map[string]string{
	"goal":               "What the plan is for. Every brief has it word for word.",
	"tasks":              "The lanes.",
	"verify":             "Commands to run on the merged result. Required here or in .lanes.yml if a lane writes.",
	"setup":              "Commands that prepare each workspace, the verification's too.",
	"decided":            "Decisions that no lane may reopen.",
	"commit":             "One commit for each lane (the default), or a single one for all.",
	"concurrency":        "Lanes at once. The default is 4.",
	"budget":             "Bounds on the whole run.",
	"usd":                "Dollars.",
	"tokens":             "Input and output tokens together.",
	"time":               "A time with its unit, such as 8h.",
	"policy_ref":         "A policy file, from the repository's root.",
	"checkpoint_ref":     "An ignored path that gets a copy of the policy's checkpoint.",
	"schema_version":     "Has no effect.",
	"round":              "Has no effect.",
	"created_at":         "Has no effect.",
	"slug":               "Has no effect.",
	"id":                 "The lane's name: letters, digits and . _ -",
	"description":        "The agent's task.",
	"run":                "A shell command, in place of an agent.",
	"role":               "Decides whether the lane may write, its tier and its instructions. `lanes roles` lists them.",
	"backend":            "command, claude, codex, gemini, opencode, or one from your settings.",
	"tier":               "How strong a model to use. The default comes from the role.",
	"depends_on":         "Lanes that have to succeed first. This one starts from their work.",
	"files_in_scope":     "Globs from the repository's root: what a writer may change, or where a reader should look.",
	"files_out_of_scope": "Globs that are carved out of files_in_scope.",
	"acceptance":         "Commands that the engine runs on the lane's result.",
	"success_criteria":   "Prose for the brief and the reviewer. A writer needs this or acceptance.",
	"edits":              "Whether the lane has to change something (the default for a writer), may, or must not.",
	"attempts":           "With more than one, a lane that fails tries again.",
	"timeout":            "For the lane's process and each of its commands. The default is 60m.",
	"idle_timeout":       "How long an agent may print nothing. The default is 15m.",
	"context":            "What a further attempt remembers.",
	"task_packet":        "A file in the repository whose text joins the brief.",
}

// Schema describes a File for editors. It cannot tell all that `lanes check` does, such as a cycle.
func Schema() *jsonschema.Schema {
	schema := schemaOf(reflect.TypeFor[struct {
		File      `yaml:",inline"`
		CreatedAt string `yaml:"created_at,omitempty"` // read, and never written
	}]())
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", "Lanes plan"
	tasks := schema.Properties["tasks"]
	tasks.MinItems, tasks.MaxItems = new(1), new(MaxTasks)
	task := tasks.Items
	task.AnyOf = []*jsonschema.Schema{{Required: []string{"description"}}, {Required: []string{"run"}}}
	offer(schema.Properties["commit"], CommitPerLane, CommitSingle)
	offer(task.Properties["edits"], EditsRequired, EditsOptional, EditsForbidden)
	offer(task.Properties["context"], Contexts...)
	offer(task.Properties["tier"], role.Tiers...)
	for _, name := range role.BuiltIn().Names() { // a project may have others
		task.Properties["role"].Examples = append(task.Properties["role"].Examples, name)
	}
	return schema
}

func offer[T ~string](schema *jsonschema.Schema, choices ...T) {
	schema.Types = nil
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, string(choice))
	}
}

// schemaOf follows the readers of yamlfile, for which any scalar is text and a single value may stand for a list.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	scalar := []string{"string", "number", "boolean"}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+$`}
	case kind == reflect.Int:
		return &jsonschema.Schema{Type: "integer", Minimum: new(1.0)}
	case kind == reflect.Float64:
		return &jsonschema.Schema{Type: "number", ExclusiveMinimum: new(0.0)}
	case kind == reflect.String:
		return &jsonschema.Schema{Types: scalar}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return &jsonschema.Schema{Types: append(scalar, "array", "null"), Items: schemaOf(t.Elem())}
	case kind == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem())}
	}
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, field := range reflect.VisibleFields(t) {
		if tag := strings.Split(field.Tag.Get("yaml"), ","); !field.Anonymous {
			property := schemaOf(field.Type)
			property.Description = meanings[tag[0]]
			schema.Properties[tag[0]], schema.PropertyOrder = property, append(schema.PropertyOrder, tag[0])
			if !slices.Contains(tag, "omitempty") {
				schema.Required = append(schema.Required, tag[0])
			}
		}
	}
	return schema
}
