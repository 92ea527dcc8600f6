package policies

import "slices"

// Presets and defaults improve, and stored files must still load. So a section
// that uses only the original keys has a twin: what the sources say of it, over
// the original preset. The twin is consulted only where the section would
// otherwise be refused, or lose something that a source states:
//
//   - A lock also holds if it holds between the twins.
//   - A section that cannot stand on today's preset is replaced by its twin.

// isReserved reports whether name is that of an original preset. A stored file
// may use the name of a later one, so those give way to the sources.
func isReserved(name string) bool {
	_, ok := originalPresets[name]
	return ok
}

// withoutRedefined returns the layers of the presets that no source takes the place of.
func withoutRedefined(presets, stated []*layer) []*layer {
	return slices.DeleteFunc(presets, func(preset *layer) bool {
		return slices.ContainsFunc(stated, func(l *layer) bool { return l.id == preset.id })
	})
}

// givesWay reports whether d is a preset that a pipeline of its name hides from heirs.
func (d *definition) givesWay() bool { return d.layers[0].at.isPreset() && !isReserved(d.name) }

// originalPreset returns a preset as first released, or nil if it is newer.
func (c *compiler) originalPreset(name string) *resolved {
	if name == "" {
		return c.blank
	}
	d, ok := originalPresets[name]
	if !ok {
		return nil
	}
	r := c.originalPreset(d.Extends).heir()
	r.apply(c.layerOf(id{name, true}, d, place{Origin: Origin{File: presetOrigin + name + ", as first released"}}))
	return r
}

// twin returns a section of r over the original preset, or nil if it has none.
func (r *resolved) twin(section int) *merged {
	m := r.sections[section]
	if r.original == nil || originalKeys[m.key] == nil {
		return nil
	}
	twin := *r.original.sections[section]
	twin.settings = slices.Clone(twin.settings)
	if !m.at.isPreset() {
		twin.on, twin.at = m.on, m.at
	}
	for f, s := range m.settings {
		if s == nil || s.at.isPreset() {
			continue
		}
		if !s.cleared && !m.isOriginal(m.fields[f].key) {
			return nil
		}
		twin.settings[f] = s
	}
	return &twin
}

func (s *Section) isOriginal(scope string) bool {
	return scope == "" || slices.Contains(originalKeys[s.key], scope)
}

// originalView is the view of a twin, with the original defaults.
func originalView(twin *merged) *view {
	v := newView(twin)
	if defaults := originalDefaults[twin.key]; defaults != nil && twin.on {
		v.values = twin.valuesWith(defaults(twin.asConfig()))
	}
	return v
}

// heldOriginally reports whether r keeps l under the original presets.
func (l *lock) heldOriginally(r *resolved) bool {
	twin := r.twin(l.section)
	return twin != nil && l.twin != nil && twin.isOriginal(l.scope) && l.keptBy(originalView(l.twin), originalView(twin))
}

// keepWorking replaces a section with its twin if only that is valid, or only
// that leaves off what a source switched off. A definition to share may be
// incomplete.
func (c *compiler) keepWorking(r *resolved, section int, shared bool) {
	m := r.sections[section]
	if !m.on || m.at.isPreset() {
		return
	}
	mistakes, unset := c.mistakesOf(m), m.unsetFields()
	if len(mistakes)+len(unset) == 0 {
		return
	}
	twin := r.twin(section)
	if twin == nil {
		return
	}
	cameBack := func(f int) bool { return !newView(m).isOff(f) && originalView(twin).isOff(f) }
	if len(mistakes) == 0 && !slices.ContainsFunc(unset, cameBack) {
		return
	}
	if wrong := twin.mistakes(); len(wrong) == 0 ||
		shared && slices.ContainsFunc(mistakes, m.isCertain) && !slices.ContainsFunc(wrong, twin.isCertain) {
		r.sections[section] = twin
	}
}

// unsetFields returns those that a source names and switches off.
func (m *merged) unsetFields() []int {
	var fields []int
	for f, s := range m.settings {
		if s != nil && !s.isSet() && !s.cleared && !s.at.isPreset() {
			fields = append(fields, f)
		}
	}
	return fields
}
