package policies

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns a JSON Schema of the files that r reads, for editors. It is
// made from the same structs as the loader, and has any sections of your own.
// It checks keys and types; ranges, parents and locks are left to [New].
func (r *Registry) Schema() ([]byte, error) {
	definitions := func(description string) *jsonschema.Schema {
		return &jsonschema.Schema{
			Description: description, Types: []string{"object", "null"},
			AdditionalProperties: &jsonschema.Schema{Ref: "#/definitions/definition"},
		}
	}
	file := closedObject()
	file.Schema, file.Title = "http://json-schema.org/draft-07/schema#", "Seawall policy file"
	file.Required = []string{keyVersion}
	file.PatternProperties = map[string]*jsonschema.Schema{"^" + prefixOwn: {}}
	file.Definitions = map[string]*jsonschema.Schema{"definition": r.format.schema()}
	addProperty(file, keySchema, &jsonschema.Schema{Type: "string"})
	addProperty(file, keyVersion, &jsonschema.Schema{Enum: []any{json.Number(version)}})
	addProperty(file, keyPolicies, definitions("Definitions to share. They have no state."))
	addProperty(file, keyPipelines, definitions("One for each dependency, each with its own state."))
	return json.MarshalIndent(file, "", "  ")
}

func (f format) schema() *jsonschema.Schema {
	definition, target := closedObject(), &jsonschema.Schema{}
	addProperty(definition, keyExtends, orOff(&jsonschema.Schema{
		Description: "The definition or preset to start from.", Type: "string", Examples: anys(presetNames()),
	}))
	target.Enum = anys(f.targets())
	addProperty(definition, keyLocked, &jsonschema.Schema{
		Description: "What nothing that extends or overlays this may change.", Type: "array", Items: target,
	})
	for _, s := range f {
		addProperty(definition, s.key, &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s.schema(""), onOrOff()}})
	}
	return definition
}

func (s *Section) schema(scope string) *jsonschema.Schema {
	if s.ignored {
		return &jsonschema.Schema{}
	}
	object := closedObject()
	for _, key := range s.keysUnder(scope) {
		if f, ok := s.field(join(scope, key)); ok {
			addProperty(object, key, s.fields[f].schema())
		} else {
			addProperty(object, key, orOff(s.schema(join(scope, key))))
		}
	}
	return object
}

func (f field) schema() *jsonschema.Schema {
	schema := typeSchema(f.typ)
	if !f.zeroIsOff && (schema.Type == "integer" || schema.Type == "number") {
		schema.Not = &jsonschema.Schema{Enum: []any{0}}
	}
	return orOff(schema)
}

func typeSchema(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == durationType:
		return &jsonschema.Schema{Type: "string", Pattern: `^((\d+\.?\d*|\.\d+) *(ns|us|µs|ms|s|m|h) *)+$`, Examples: []any{"250ms", "2s"}}
	case isText(t) || t.Kind() == reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Bool:
		return onOrOff()
	case t.Kind() == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: typeSchema(t.Elem())}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: typeSchema(t.Elem())}
	case reflect.Zero(t).CanFloat():
		return &jsonschema.Schema{Type: "number"}
	}
	return &jsonschema.Schema{Type: "integer"}
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
}

func addProperty(object *jsonschema.Schema, key string, value *jsonschema.Schema) {
	object.Properties[key], object.PropertyOrder = value, append(object.PropertyOrder, key)
}

func onOrOff() *jsonschema.Schema { return &jsonschema.Schema{Enum: []any{"on", "off", true, false}} }

func orOff(s *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Enum: []any{"off", false}}}}
}

func anys(words []string) []any {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = word
	}
	return values
}
