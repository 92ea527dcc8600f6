package policies

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns a JSON Schema of the files that r reads, for editors. It is
// made from the same structs as the loader, and has any sections of your own.
// It checks keys and types; ranges, parents, locks and limits are left to [New].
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
	addProperty(file, keyVersion, &jsonschema.Schema{Enum: []any{json.Number(version), version, version + ".0"}})
	addProperty(file, keyPolicies, definitions("Definitions to share. They have no state."))
	addProperty(file, keyPipelines, definitions("One for each dependency, each with its own state."))
	return json.MarshalIndent(file, "", "  ")
}

func (f format) schema() *jsonschema.Schema {
	definition := closedObject()
	describe := func(key, description string, s *jsonschema.Schema) {
		if _, isOwn := f.section(key); !isOwn || key == keyIdempotent {
			s.Description = description
			addProperty(definition, key, s)
		}
	}
	parent := textSchema()
	parent.Examples = anys(presetNames())
	describe(keyExtends, "The definition or preset to start from.", parent)
	describe(keyIdempotent, "Whether calls are safe to run twice, so that a lost answer is retried.", onOrOff())
	describe(keyLocked, "What nothing that extends or overlays this may change.", listOf(&jsonschema.Schema{Enum: anys(f.targets())}))
	describe(keyLimits, "The least and the most that fields may be, here and in all that extends or overlays this.", f.limitsSchema())
	describe(keyShares, "The policies for which a pipeline uses its parent's own, state and all.", orOff(listOf(&jsonschema.Schema{Enum: anys(f.stateful())})))
	for _, s := range f {
		if !s.isSwitch {
			addProperty(definition, s.key, anyOf(s.schema(""), onOrOff()))
		}
	}
	return definition
}

func (f format) limitsSchema() *jsonschema.Schema {
	limits := closedObject()
	limits.PatternProperties = map[string]*jsonschema.Schema{}
	for _, s := range f {
		if s.ignored {
			limits.PatternProperties["^"+s.key+`\.`] = &jsonschema.Schema{}
		}
		for i, field := range s.fields {
			if field.isAmount() {
				sides := closedObject()
				sides.MinProperties = new(1)
				addProperty(sides, keyMin, typeSchema(field.typ))
				addProperty(sides, keyMax, field.valueSchema())
				addProperty(limits, s.path(i), sides)
			}
		}
	}
	return limits
}

func (s *Section) schema(scope string) *jsonschema.Schema {
	if s.ignored {
		return &jsonschema.Schema{}
	}
	object := closedObject()
	for _, key := range s.keysUnder(scope) {
		if f, ok := s.field(join(scope, key)); ok {
			addProperty(object, key, orOff(s.fields[f].valueSchema()))
		} else {
			addProperty(object, key, orOff(s.schema(join(scope, key))))
		}
	}
	return object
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

func anys(words []string) []any {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = word
	}
	return values
}
