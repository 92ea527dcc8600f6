package policies

import (
	"log/slog"
	"reflect"
)

// A view is what a merged section comes to once its policies are made.
type view struct {
	*merged
	on     bool // a timeout section with no field makes no policy
	values []slog.Value
}

func newView(m *merged) *view {
	policies := m.policies()
	return &view{m, len(policies) > 0 || m.isSwitch && m.on, m.inForce(policies...)}
}

func (c *compiler) viewOf(m *merged) *view {
	v := c.views[m]
	if v == nil {
		v = newView(m)
		c.views[m] = v
	}
	return v
}

func (v *view) same(other *view, f int) bool {
	if !fitsInFiles(v.fields[f].typ) {
		return v.settings[f].sameValue(other.settings[f])
	}
	return reflect.DeepEqual(v.values[f].Any(), other.values[f].Any())
}

func (v *view) isOff(f int) bool { return v.values[f].Any() == nil }

func (v *view) isOn(f int) bool { return !v.isOff(f) }

func (v *view) text(f int) string {
	if v.isOff(f) {
		return "off"
	}
	return shown(v.values[f].String())
}
