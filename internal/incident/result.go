package incident

import (
	"log/slog"
	"slices"
	"time"
)

// Costs are counts divided by the usual calls a second. So they are in seconds
// of traffic, add up over incidents, and compare across rates.
type Costs struct {
	// Lost is the calls that failed, less those that nothing could have served.
	Lost float64 `json:"lost"`
	// Waited is the time that callers spent beyond an ordinary answer, whether
	// their calls failed or not.
	Waited float64 `json:"waited"`
	// Wasted is the attempts that were sent and served no caller.
	Wasted float64 `json:"wasted"`
}

// Plus returns the sum of c and other.
func (c Costs) Plus(other Costs) Costs {
	return Costs{c.Lost + other.Lost, c.Waited + other.Waited, c.Wasted + other.Wasted}
}

// Times returns c, scaled.
func (c Costs) Times(factor float64) Costs {
	return Costs{c.Lost * factor, c.Waited * factor, c.Wasted * factor}
}

// Exceeds reports, for each cost, whether c's is above other's by more than
// jitter explains: by a quarter, and a second of traffic more.
func (c Costs) Exceeds(other Costs) (lost, waited, wasted bool) {
	return Above(c.Lost, other.Lost), Above(c.Waited, other.Waited), Above(c.Wasted, other.Wasted)
}

// Above is [Costs.Exceeds] for one cost.
func Above(cost, other float64) bool { return cost > 1.25*other+1 }

// Never is the time of something that did not happen.
const Never time.Duration = -1

// A Result is one run. Its times count from the start of the incident.
type Result struct {
	Costs
	// Setup has the latency and length that were drawn.
	Setup Setup
	// Endless is true if the dependency has changed for good. The length is then
	// only the least time for which it was watched.
	Endless bool

	// Calls and Attempts are how many were made in the whole run.
	Calls, Attempts int
	// FailedReads and FailedWrites leave out those that were bound to fail,
	// such as a write that was running when its server died.
	FailedReads, FailedWrites int
	// RanTwice is the writes that reached the dependency more than once.
	RanTwice int
	// Load is the attempts sent during the incident, for each call made in it.
	Load float64
	// Noticed is when the first call was held or refused, or Never.
	Noticed time.Duration
	// Back is the time from the incident's end to the start of the last call
	// that failed.
	Back time.Duration
	// Recovered is false if the run was ended with calls still in trouble.
	Recovered bool
	// CutShort is true if [Setup.MaxWasted] ended the run during the incident.
	CutShort bool

	// Timeline has an entry for each [Interval] of the run, from shortly
	// before the incident.
	Timeline []Tally
}

// Interval is the span of a [Tally].
const Interval = 250 * time.Millisecond

// A Tally is what became of the calls that began in one interval. Each call is
// in one of the four counts.
type Tally struct {
	Start time.Duration

	Served  int // sent at once, and succeeded, perhaps on a later attempt
	Held    int // kept waiting before its first attempt, and succeeded
	Failed  int // sent, and failed
	Refused int // never sent

	// Attempts is how many were sent in the interval.
	Attempts int
	// Slowest is the longest that one of the calls took.
	Slowest time.Duration
	// Decisions are those made in the interval, in the order of their first.
	Decisions []Decision
}

// Add counts a later interval in with t.
func (t *Tally) Add(later Tally) {
	t.Served += later.Served
	t.Held += later.Held
	t.Failed += later.Failed
	t.Refused += later.Refused
	t.Attempts += later.Attempts
	t.Slowest = max(t.Slowest, later.Slowest)
	for _, d := range later.Decisions {
		t.note(d)
	}
}

func (t *Tally) note(d Decision) {
	if i := slices.IndexFunc(t.Decisions, func(old Decision) bool { return old.Policy == d.Policy && old.Name == d.Name }); i >= 0 {
		t.Decisions[i].Count += d.Count
		return
	}
	d.Figures = slices.Clone(d.Figures)
	t.Decisions = append(t.Decisions, d)
}

// A Decision is all that one policy decided under one name in an interval.
type Decision struct {
	Policy, Name string
	Count        int
	// Figures are those of the first.
	Figures []slog.Attr
}
