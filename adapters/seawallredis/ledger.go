package seawallredis

import (
	"maps"
	"time"
)

// page is about the most circuits that one run of the script deals with, in each
// of its steps. It keeps the run short, since Redis does nothing else meanwhile.
const page = 500

// A ledger is a replica's account of the store: what the store holds, and what
// it has yet to be told.
type ledger struct {
	session, serial, acknowledged int64
	clock                         clock
	// entries covers the whole namespace, so a new pipeline finds its own at once.
	entries map[string]*entry
	// since and cursor are where the store's changes, and at the start of a session
	// the list of its circuits, go on from. more is whether it has work left over.
	since  stamp
	cursor string
	more   bool
	// unlisted is the entries of an earlier session that the list has yet to bear out.
	unlisted map[string]struct{}

	// stored is the reports that the store holds, or may. urgent and routine are
	// those that it is not known to hold. Each stays until it is acknowledged.
	stored, urgent, routine map[string]report
	unsentOrders            map[string]order
}

func newLedger() ledger {
	return ledger{
		entries: map[string]*entry{}, unlisted: map[string]struct{}{},
		stored: map[string]report{}, urgent: map[string]report{}, routine: map[string]report{},
		unsentOrders: map[string]order{},
	}
}

var noEntry = new(entry)

func (l *ledger) entry(id string) *entry {
	if e := l.entries[id]; e != nil {
		return e
	}
	return noEntry
}

// report queues r if it is news. That of a circuit in no trouble waits its turn.
func (l *ledger) report(id string, r report) {
	_, isUrgent := l.urgent[id]
	_, isRoutine := l.routine[id]
	switch {
	case !isUrgent && !isRoutine && r == l.stored[id]:
	case !isUrgent && r == (report{Caller: r.Caller}) && l.entry(id).Votes == 0:
		l.routine[id] = r
	default:
		delete(l.routine, id)
		l.urgent[id] = r
	}
}

// hasWork reports whether the next exchange should come before the heartbeat.
func (l *ledger) hasWork() bool {
	return l.more || len(l.urgent)+len(l.routine)+len(l.unsentOrders) > 0
}

func (l *ledger) nextMessage() message {
	l.serial++
	m := message{Session: l.session, Serial: l.serial, Acknowledged: l.acknowledged, Since: l.since, Cursor: l.cursor}
	for _, unsent := range []map[string]report{l.urgent, l.routine} {
		for id, r := range unsent {
			if len(m.Reports) == page {
				break
			}
			m.Reports = append(m.Reports, circuitReport{id, r})
		}
	}
	for id, o := range l.unsentOrders {
		if len(m.Orders) == page {
			break
		}
		m.Orders = append(m.Orders, circuitOrder{id, o})
	}
	return m
}

// take notes the reply to m. It returns true if the store did not know this
// replica, and so ignored m and began to list all that it has.
func (l *ledger) take(m message, r reply) (began bool) {
	began = r.session != 0 && r.session != m.Session
	switch {
	case began:
		l.begin()
	case r.session != 0:
		l.acknowledge(m)
	}
	l.session, l.acknowledged, l.clock = r.session, m.Serial, r.clock
	l.since, l.cursor, l.more = r.since, r.cursor, r.more || began || r.session == 0
	for id := range r.entries {
		delete(l.unlisted, id)
	}
	if r.session != 0 && r.cursor == "" {
		for id := range l.unlisted {
			r.entries[id] = &entry{clock: r.clock}
		}
		clear(l.unlisted)
	}
	for id, e := range r.entries {
		l.takeEntry(id, e)
	}
	return began
}

func (l *ledger) takeEntry(id string, e *entry) {
	// An order that the store has lost is given again, with its first stamp.
	if known := l.entry(id).order; known.At > e.order.At && known.Order != "" && !l.lapsed(known) {
		e.order = known
		l.queueOrder(id, known)
	}
	l.entries[id] = e
	if e.record == (record{}) && e.order == (order{}) {
		delete(l.entries, id)
	}
}

func (l *ledger) begin() {
	if time.Since(l.clock.received) > resetsLast {
		clear(l.entries) // an override may have been reset, and that forgotten
	}
	for id := range l.entries {
		l.unlisted[id] = struct{}{}
	}
	clear(l.stored)
	clear(l.urgent)
	clear(l.routine)
}

func (l *ledger) acknowledge(m message) {
	for _, r := range m.Reports {
		delete(l.urgent, r.Circuit)
		delete(l.routine, r.Circuit)
		l.stored[r.Circuit] = r.report
		if r.report == (report{}) {
			delete(l.stored, r.Circuit)
		}
	}
	for _, o := range m.Orders {
		delete(l.unsentOrders, o.Circuit)
	}
}

func (l *ledger) queueOrder(id string, o order) {
	if o.At > l.unsentOrders[id].At {
		l.unsentOrders[id] = o
	}
}

// mostCopies bounds the ids of one breaker that an override is copied to.
const mostCopies = 100

// entryOf returns m's record, with the latest order under any of its ids. It
// copies that order to the other ids, for replicas that have only some of them.
func (l *ledger) entryOf(m *member) *entry {
	e := l.entry(m.ids[0])
	if len(m.ids)+len(m.formerIDs) == 1 {
		return e
	}
	latest := e.order
	for _, id := range m.ids {
		if o := l.entry(id).order; o.At > latest.At {
			latest = o
		}
	}
	for _, id := range m.formerIDs {
		if o := l.entry(id).order; o.At > latest.At && o.overrides() {
			latest = o
		}
	}
	l.copyOrder(m, latest)
	if latest == e.order {
		return e
	}
	return &entry{e.record, latest, l.clock}
}

func (l *ledger) copyOrder(m *member, latest order) {
	for i, id := range m.ids {
		o := l.entry(id).order
		if o.At < latest.At && latest.Order != "" && (o.overrides() || latest.overrides() && i < mostCopies) {
			l.queueOrder(id, latest)
		}
	}
	for _, id := range m.formerIDs {
		if o := l.entry(id).order; o.At < latest.At && o.overrides() && latest.resets() {
			l.queueOrder(id, latest)
		}
	}
}

func (l *ledger) lapsed(o order) bool {
	return !o.overrides() && milliseconds(int64(l.clock.now-o.At)) > resetsLast
}

// forgetOldResets drops the entries that hold nothing else.
func (l *ledger) forgetOldResets() {
	maps.DeleteFunc(l.entries, func(_ string, e *entry) bool { return e.record == (record{}) && l.lapsed(e.order) })
}
