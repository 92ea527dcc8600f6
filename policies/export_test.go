package policies

import (
	"maps"
	"testing"
)

// OriginalPresets are those that version 1 was first released with.
var OriginalPresets = originalPresets

// UsePresets puts these in place of the presets of their names, until t ends.
func UsePresets(t *testing.T, others map[string]Definition) {
	compiledPresets()
	before := presets
	t.Cleanup(func() { presets = before })
	presets = maps.Clone(before)
	maps.Copy(presets, others)
}
