package seawallredis

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/breaker"
)

// format is the version of the records. sync.lua has the same number.
const format = 1

// A stamp is a time in milliseconds by Redis's clock, or zero for none. Stamps
// of one kind only rise, so each also names one event.
type stamp int64

// inRange reports whether the script can store s. It has the same bound.
func (s stamp) inRange() bool { return 0 <= s && s < 1e14 }

// escape makes any text safe in a hash tag and between the script's separators.
// Distinct texts stay distinct.
func escape(text string) string {
	const longest = 200
	if escaped := url.QueryEscape(text); len(escaped) <= longest {
		return escaped
	}
	return fmt.Sprintf("sha256=%x", sha256.Sum256([]byte(text)))
}

// keysOf returns the script's keys, in its order, and the wake-up channel.
// Overrides outlive any format, so their keys name none.
func keysOf(namespace string) (keys []string, channel string) {
	lasting := "seawall:{" + escape(namespace) + "}:"
	fleeting := lasting + "v" + strconv.Itoa(format) + ":"
	return []string{
		fleeting + "replicas", fleeting + "sessions", fleeting + "reports", fleeting + "circuits", fleeting + "changes",
		lasting + "resets", lasting + "overrides",
	}, fleeting + "wake"
}

// A message is what a replica sends to the script.
type message struct {
	Replica string `json:"replica"`
	// Session is the Serial of the message that the store first knew it by.
	Session      int64 `json:"session"`
	Serial       int64 `json:"serial"`
	Acknowledged int64 `json:"acknowledged"`
	// Since asks for the circuits that have changed from then on.
	Since stamp `json:"since"`
	// Cursor asks for more of the list of circuits that a new session began with.
	Cursor  string          `json:"cursor,omitempty"`
	Reports []circuitReport `json:"reports,omitempty"`
	Orders  []circuitOrder  `json:"orders,omitempty"`
	Leaving bool            `json:"leaving,omitempty"`

	Quorum     int    `json:"quorum,omitempty"`
	Channel    string `json:"channel"`
	Lasts      int64  `json:"lasts"`
	ResetsLast int64  `json:"resets_last"`
	Page       int    `json:"page"`
}

// A report is all that a replica has to say of one circuit. It replaces the
// last. That of a closed circuit with no recent calls is zero, and is not stored.
type report struct {
	// Each of these adds one to the record's count of the same name.
	Caller    bool `json:"callers,omitempty"`
	Open      bool `json:"open,omitempty"`
	HalfOpen  bool `json:"half_open,omitempty"`
	Votes     bool `json:"votes,omitempty"`
	Waiting   bool `json:"waiting,omitempty"`
	Succeeded bool `json:"succeeded,omitempty"`

	// Well ends the outage. ProbeFailed tells why a Turn is over.
	Well        bool `json:"well,omitempty"`
	ProbeFailed bool `json:"probe_failed,omitempty"`
	// Wait is the milliseconds until the next probe, with a vote or a failed one.
	Wait int64 `json:"wait,omitempty"`

	// These quote the record: Recovered for a vote, RollCall once it has had its
	// time, Turn to end it, and Failed for any news of probes.
	Recovered stamp `json:"recovered,omitempty"`
	RollCall  stamp `json:"roll_call,omitempty"`
	Turn      stamp `json:"turn,omitempty"`
	Failed    stamp `json:"failed,omitempty"`
}

type circuitReport struct {
	Circuit string `json:"circuit"`
	report
}

// A record is the fleet's state of one circuit.
type record struct {
	Format int `json:"v"`

	Callers   int `json:"callers"`
	Open      int `json:"open"`
	HalfOpen  int `json:"half_open"`
	Votes     int `json:"votes"`
	Waiting   int `json:"waiting"`
	Succeeded int `json:"succeeded"`

	// Opened is set during an outage, and with it Failed, which is the opening or
	// the last failed probe, and Due, the next probe, Wait milliseconds later.
	Opened stamp `json:"opened"`
	Failed stamp `json:"failed"`
	Due    stamp `json:"due"`
	Wait   int64 `json:"wait"`
	// Prober has held the lease since Turn.
	Prober string `json:"prober"`
	Turn   stamp  `json:"turn"`

	Recovered stamp `json:"recovered"`
	RollCall  stamp `json:"roll_call"`
}

// readRecord takes a record that it cannot read for none.
func readRecord(text string) record {
	var r record
	if json.Unmarshal([]byte(text), &r) != nil || r.Format != format || r.Opened != 0 && (r.Failed == 0 || r.Due == 0) {
		return record{}
	}
	return r
}

// An order is an operator's latest word on a circuit.
type order struct {
	Order breaker.Order `json:"order"`
	At    stamp         `json:"at"`
	By    string        `json:"by,omitempty"`
}

func (o order) resets() bool { return o.Order == breaker.OrderReset }

func (o order) overrides() bool {
	return o.Order == breaker.OrderForceOpen || o.Order == breaker.OrderForceClosed
}

type circuitOrder struct {
	Circuit string `json:"circuit"`
	order
}

// readOrder returns the later of an override and a reset. Of an override in a
// later format it keeps the time, so that it is not replaced by an older one.
func readOrder(override, reset string) order {
	var o struct {
		Format int `json:"v"`
		order
	}
	if json.Unmarshal([]byte(override), &o) != nil || o.Format != format || !o.overrides() {
		o.Order = ""
	}
	if !o.At.inRange() {
		o.order = order{}
	}
	if at, err := strconv.ParseInt(reset, 10, 64); err == nil && stamp(at).inRange() && stamp(at) > o.At {
		return order{Order: breaker.OrderReset, At: stamp(at)}
	}
	return o.order
}

// A reply is the script's answer.
type reply struct {
	clock clock
	// session is zero if the store cannot begin one yet.
	session  int64
	replicas int
	// since and cursor are for the next message, which more asks for at once.
	since   stamp
	cursor  string
	more    bool
	entries map[string]*entry
}

// An entry is what the store held for a circuit at one moment. It never changes.
type entry struct {
	record
	order order
	clock clock
}

func readReply(fields []string) (reply, error) {
	const headerFields, entryFields = 6, 4
	r := reply{clock: clock{received: time.Now()}, entries: map[string]*entry{}}
	if len(fields) < headerFields || (len(fields)-headerFields)%entryFields != 0 {
		return r, fmt.Errorf("the script's reply has %d fields", len(fields))
	}
	r.cursor = fields[0]
	if _, err := fmt.Sscan(strings.Join(fields[1:headerFields], " "), &r.clock.now, &r.session, &r.replicas, &r.since, &r.more); err != nil {
		return r, fmt.Errorf("reading the script's reply: %w", err)
	}
	for f := fields[headerFields:]; len(f) > 0; f = f[entryFields:] {
		r.entries[f[0]] = &entry{readRecord(f[1]), readOrder(f[2], f[3]), r.clock}
	}
	return r, nil
}

// A clock is a reading of Redis's clock, and when it arrived by ours. Only
// differences are taken on either, so the two need not agree.
type clock struct {
	now      stamp
	received time.Time
}

// local returns when s was or will be by our clock. It errs late, by the time
// that the reading took to arrive.
func (c clock) local(s stamp) time.Time { return c.received.Add(milliseconds(int64(s-c.now) + 1)) }

// milliseconds saturates at about 70 years.
func milliseconds(n int64) time.Duration {
	const most = 1 << 41
	return time.Duration(max(min(n, most), -most)) * time.Millisecond
}
