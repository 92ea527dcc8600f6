package policies

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// These are the schemas of single values. The loader reads a value from its
// text, whatever type YAML gives it, so each also allows the spellings that a
// validator sees as strings: "50", 1_000 and yes.
const (
	offPattern      = `^([oO][fF][fF]|[fF][aA][lL][sS][eE]|[nN][oO])$`
	onPattern       = `^([oO][nN]|[tT][rR][uU][eE]|[yY][eE][sS])$`
	integerPattern  = `^ *[-+]?((0|[1-9][\d_]*)(\.0*)?|\d+(\.\d*)?[eE]\+?\d+) *$`
	numberPattern   = `^ *[-+]?((0|[1-9][\d_]*)(\.\d*)?|\.\d+)([eE][-+]?\d+)? *$`
	durationPattern = `^ *[-+]?(0 *|((\d+\.?\d*|\.\d+) *(ns|us|µs|μs|ms|s|m|h) *)+)$`
	zeroPattern     = `^[^1-9]*$`
)

func (f field) valueSchema() *jsonschema.Schema {
	schema := typeSchema(f.typ)
	if f.isAmount() && !f.zeroIsOff {
		schema.Not = anyOf(enum(0), matching(zeroPattern))
	}
	return schema
}

func typeSchema(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == durationType:
		duration := matching(durationPattern)
		duration.Examples = []any{"250ms", "2s"}
		return anyOf(duration, enum(0))
	case isText(t) || t.Kind() == reflect.String:
		return textSchema()
	case t.Kind() == reflect.Bool:
		return onOrOff()
	case t.Kind() == reflect.Slice:
		return listOf(typeSchema(t.Elem()))
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: typeSchema(t.Elem())}
	case reflect.Zero(t).CanFloat():
		return anyOf(&jsonschema.Schema{Type: "number"}, matching(numberPattern))
	}
	return anyOf(&jsonschema.Schema{Type: "integer"}, matching(integerPattern))
}

func textSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
}

// listOf also allows one member alone.
func listOf(member *jsonschema.Schema) *jsonschema.Schema {
	return anyOf(&jsonschema.Schema{Type: "array", Items: member}, member.CloneSchemas())
}

func onOrOff() *jsonschema.Schema {
	return anyOf(enum("on", "off", true, false), matching(onPattern), matching(offPattern))
}

func orOff(s *jsonschema.Schema) *jsonschema.Schema {
	return anyOf(s, enum("off", false), matching(offPattern))
}

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

func enum(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Enum: values} }

func matching(pattern string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: pattern}
}
