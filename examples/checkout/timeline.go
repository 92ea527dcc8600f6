package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// A timeline is an observer that draws a row for each second, with a mark for
// each call, and a line for each change of a circuit.
type timeline struct {
	out     *screen
	began   time.Time
	holding atomic.Bool

	mu         sync.Mutex
	marks      map[string][]mark // since the last row; nil if no rows are drawn
	row, total tally
}

type mark struct {
	glyph   string
	colour  style
	meaning string
}

var (
	answered = mark{"●", green, "answered"}
	retried  = mark{"↻", cyan, "saved by a retry"}
	failed   = mark{"✗", red, "failed"}
	refused  = mark{"·", yellow, "refused at once, and never sent"}
)

// A tally is how customers fared.
type tally struct {
	customers, orders, stale int
	slowest, oldest          time.Duration
}

func (t *tally) add(r receipt, took time.Duration) {
	t.customers++
	if r.charge != "" {
		t.orders++
	}
	if r.suggestions.Stale {
		t.stale++
	}
	t.slowest, t.oldest = max(t.slowest, took), max(t.oldest, r.suggestions.Age)
}

func newTimeline(out *screen) *timeline { return &timeline{out: out, began: time.Now()} }

// await waits for a second of the timeline, and reports false if ctx ends first.
func (l *timeline) await(ctx context.Context, second int) bool {
	return pause(ctx, time.Until(l.began.Add(time.Duration(second)*time.Second)))
}

// Observe implements [pipeline.Observer].
func (l *timeline) Observe(ctx context.Context, e pipeline.Event) context.Context {
	switch e.Type {
	case pipeline.CallEnded:
		l.mu.Lock()
		defer l.mu.Unlock()
		if name := e.Pipeline.Name(); l.marks != nil {
			l.marks[name] = append(l.marks[name], markOf(e))
		}
	case pipeline.Changed:
		colour, news := circuitNews(e)
		l.note(colour, "◆ "+e.Pipeline.Name()+" circuit "+news)
	case pipeline.Decided:
		l.noteHold(e)
	default:
	}
	return ctx
}

// noteHold tells when the first call of a hold begins to wait, and when it goes on.
func (l *timeline) noteHold(e pipeline.Event) {
	switch {
	case e.Decision == "held" && !l.holding.Swap(true):
		l.note(yellow, "◆ "+e.Pipeline.Name()+" is not answering: calls are held, and not failed")
	case e.Decision == "released" && l.holding.Swap(false):
		l.note(green, "◆ "+e.Pipeline.Name()+" is back: the held calls go on")
	}
}

func markOf(e pipeline.Event) mark {
	switch {
	case e.Outcome == pipeline.Rejected:
		return refused
	case e.Outcome != pipeline.Success:
		return failed
	case e.Attempt > 1:
		return retried
	}
	return answered
}

func circuitNews(e pipeline.Event) (style, string) {
	f := map[string]slog.Value{}
	for _, figure := range e.Figures {
		f[figure.Key] = figure.Value
	}
	switch f["reason"].String() {
	case "failure_rate":
		return red, fmt.Sprintf("open: %.0f%% of the last %v calls failed", 100*f["rate"].Float64(), f["calls"])
	case "all_failing", "no_answer":
		return red, fmt.Sprintf("open: nothing has succeeded for %s", seconds(f["suspected_for"].Duration()))
	case "wait_over":
		return yellow, "half-open: a probe goes through"
	case "probe_failed":
		return red, "open: the probe failed"
	case "probes_succeeded":
		return green, fmt.Sprintf("closed: probes succeeded, after %s", seconds(f["outage"].Duration()))
	}
	return yellow, strings.ReplaceAll(e.Decision, "_", " ")
}

func (l *timeline) customerLeft(r receipt, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.row.add(r, took)
	l.total.add(r, took)
}

func (l *timeline) totals() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

func (l *timeline) note(colour style, text string) {
	l.out.line("%s  %s", l.clock(), l.out.paint(colour, text))
}

func (l *timeline) clock() string {
	return l.out.paint(faint, fmt.Sprintf("%7s", seconds(time.Since(l.began))))
}

var columns = []struct {
	name  string
	width int
}{{inventory, 15}, {payments, 15}, {recommendations, 17}}

// drawHeading starts the rows.
func (l *timeline) drawHeading() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks = map[string][]mark{}
	var legend []string
	var names strings.Builder
	for _, m := range []mark{answered, retried, failed, refused} {
		legend = append(legend, l.out.paint(m.colour, m.glyph)+" "+m.meaning)
	}
	for _, c := range columns {
		fmt.Fprintf(&names, "%-*s", c.width, c.name)
	}
	l.out.line("\n  Each row is the second just ended, and each mark one call:")
	l.out.line("  %s\n", strings.Join(legend, "   "))
	l.out.line("%s", l.out.paint(faint, fmt.Sprintf("%7s  %s%6s %6s %8s", "time", &names, "orders", "stale", "slowest")))
}

func (l *timeline) drawRow() {
	l.mu.Lock()
	defer l.mu.Unlock()
	var marks strings.Builder
	for _, c := range columns {
		for _, m := range l.marks[c.name] {
			marks.WriteString(l.out.paint(m.colour, m.glyph))
		}
		marks.WriteString(strings.Repeat(" ", max(c.width-len(l.marks[c.name]), 1)))
	}
	stale := l.out.paint(faint, fmt.Sprintf("%6s", "-"))
	if l.row.stale > 0 {
		stale = l.out.paint(yellow, fmt.Sprintf("%6d", l.row.stale))
	}
	l.out.line("%s  %s%6s %s %8s", l.clock(), &marks, fmt.Sprintf("%d/%d", l.row.orders, l.row.customers), stale, millis(l.row.slowest))
	clear(l.marks)
	l.row = tally{}
}
