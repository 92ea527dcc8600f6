package policies

import (
	"fmt"
	"slices"
)

// A lock holds a target at the values that were in force where it was written.
// Comparing values, and not who names which key, catches every way to change
// one: a default that follows another field, a rival, off, or another parent.
type lock struct {
	target
	at     place
	frozen *merged // nil in a layer
	twin   *merged // frozen's, if it has one
}

// addLocks freezes targets as they are now. The first lock on a target stays.
func (r *resolved) addLocks(locks []lock) {
	for _, l := range locks {
		if !slices.ContainsFunc(r.locks, func(held *lock) bool { return held.target == l.target }) {
			l.frozen, l.twin = r.sections[l.section], r.twin(l.section)
			r.locks = append(r.locks, &l)
		}
	}
}

// keepLocks adds the locks that bound r before the latest document.
func (r *resolved) keepLocks(earlier []*lock) {
	for _, l := range earlier {
		same := func(held *lock) bool { return held.target == l.target && held.at == l.at }
		if at := slices.IndexFunc(r.locks, same); at < 0 {
			r.locks = append(r.locks, l)
		} else if r.locks[at] != l {
			r.locks = slices.Clone(r.locks)
			r.locks[at] = l
		}
	}
}

// lockOn returns where a field or, for -1, a whole section was locked, if it is.
func (r *resolved) lockOn(section, field int) Origin {
	for _, l := range r.locks {
		if l.section == section && (l.scope == "" || slices.Contains(l.frozen.scopes[l.scope], field)) {
			return l.at.Origin
		}
	}
	return Origin{}
}

// enforceLocks reports each change to something locked, and undoes it, so that
// r's heirs are not blamed for it too.
func (c *compiler) enforceLocks(r *resolved) {
	var broken []*lock
	for _, l := range r.locks {
		if now := r.sections[l.section]; now != l.frozen && !l.keptBy(c.viewOf(l.frozen), c.viewOf(now)) && !l.heldOriginally(r) {
			c.reportBroken(l, r)
			broken = append(broken, l)
		}
	}
	for _, l := range broken {
		r.sections[l.section] = l.frozen
	}
}

func (l *lock) keptBy(was, is *view) bool {
	return (was.on == is.on || is.on && l.scope != "") && !slices.ContainsFunc(is.scopes[l.scope], func(f int) bool { return !was.same(is, f) })
}

func (c *compiler) reportBroken(l *lock, r *resolved) {
	now := r.sections[l.section]
	was, is := c.viewOf(l.frozen), c.viewOf(now)
	refuse := func(at place, key, change string) {
		if at.rank != c.rank && r.moved != nil && r.moved.at.rank == c.rank {
			at, key = r.moved.at, keyExtends
		}
		c.add(at, key, "%s, but %s is locked by %s (%v): leave it as it is, or lift the lock there",
			change, join(now.key, l.scope), l.at.owner, l.at.Origin)
	}
	switch {
	case was.on && !is.on:
		refuse(now.at, now.key, "switches "+now.key+" off")
		return
	case !was.on && is.on && l.scope == "":
		refuse(now.at, now.key, "switches "+now.key+" on")
		return
	}
	var blamed []place
	for _, f := range now.scopes[l.scope] {
		if was.same(is, f) {
			continue
		}
		// One edit can change many fields that it does not name. Once is enough.
		if at, key := now.blame(l.frozen, f); key != now.key || !slices.Contains(blamed, at) {
			blamed = append(blamed, at)
			refuse(at, key, fmt.Sprintf("changes %s from %s to %s", now.path(f), was.text(f), is.text(f)))
		}
	}
}

// blame returns what most likely made a field differ from how it was.
func (m *merged) blame(was *merged, f int) (at place, key string) {
	differs := func(f int) bool { return m.settings[f] != nil && !m.settings[f].sameValue(was.settings[f]) }
	if s := m.settings[f]; differs(f) && !s.cleared {
		return s.at, m.path(f)
	} else if s != nil && s.cleared && s != was.settings[f] {
		return s.at, m.key
	}
	at = m.at
	for other, s := range m.settings {
		if differs(other) && s.at.rank > at.rank {
			at = s.at
		}
	}
	return at, m.key
}
