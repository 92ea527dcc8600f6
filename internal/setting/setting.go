// Package setting names and lists the fields of a policy's Config, so that
// each is declared once.
package setting

import (
	"log/slog"
	"reflect"
	"strings"
	"unicode"
)

// List returns the fields of a Config that are not zero, under their keys. A
// nested struct's are "outer.inner", and a function or interface is "custom".
func List[Config any](config Config) []slog.Attr {
	return appendFields(nil, "", reflect.ValueOf(config))
}

func appendFields(list []slog.Attr, prefix string, config reflect.Value) []slog.Attr {
	for field, v := range config.Fields() {
		if !field.IsExported() || v.IsZero() {
			continue
		}
		switch key := prefix + Key(field.Name); v.Kind() {
		case reflect.Struct:
			list = appendFields(list, key+".", v)
		case reflect.Func, reflect.Interface:
			list = append(list, slog.String(key, "custom"))
		case reflect.Slice: // a copy, so that whoever gets it cannot change the policy's
			if v.Len() > 0 {
				list = append(list, slog.Any(key, reflect.AppendSlice(reflect.Zero(v.Type()), v).Interface()))
			}
		default:
			list = append(list, slog.Any(key, v.Interface()))
		}
	}
	return list
}

// Key returns a field's name in snake case: MaxAttempts is max_attempts, and
// HTTPStatus is http_status.
func Key(field string) string {
	var key strings.Builder
	runes := []rune(field)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '.' &&
			(!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			key.WriteByte('_')
		}
		key.WriteRune(unicode.ToLower(r))
	}
	return key.String()
}
