package pipeline

import (
	"context"
	"sync/atomic"
	"time"
)

// A Write is a request that must not be sent twice. See [BeginWrite].
type Write struct{ innermost writeScope }

// BeginWrite tells every pipeline whose function is running under ctx that a
// write is about to be sent. None of them then repeats that attempt, whatever
// error the function returns, unless it is marked with [Repeatable]. The
// adapters call it; so can a client of your own.
func BeginWrite(ctx context.Context) Write {
	w := Write{writeScopeOf(ctx)}
	w.count(1)
	return w
}

// NeverLeft takes the write back, once it is certain that it did not run.
func (w *Write) NeverLeft() {
	w.count(-1)
	w.innermost = nil
}

func (w *Write) count(delta int32) {
	for s := w.innermost; s != nil; s = writeScopeOf(s.outside()) {
		s.writeCount().Add(delta)
	}
}

// A WriteTracker is a context for work that several callers share. Writes sent
// under it reach the pipelines of its parent, and those of others through PassOn.
type WriteTracker struct{ countingContext }

// TrackWrites returns a tracker that is otherwise ctx.
func TrackWrites(ctx context.Context) *WriteTracker {
	return &WriteTracker{countingContext{Context: ctx}}
}

// PassOn calls [BeginWrite] with ctx if the work has sent a write so far.
func (t *WriteTracker) PassOn(ctx context.Context) {
	if t.writes.Load() > 0 {
		BeginWrite(ctx)
	}
}

// A writeScope is a context that counts the writes sent under it. The count
// lives there, and not in the pooled Call, because work can outlive its call.
type writeScope interface {
	writeCount() *writeCount
	outside() context.Context
}

type writeCount = atomic.Int32

type writeScopeKey struct{}

func writeScopeOf(ctx context.Context) writeScope {
	s, _ := ctx.Value(writeScopeKey{}).(writeScope)
	return s
}

// forbidIfWritten rules out another attempt, and reports true, if the latest
// one has sent a write.
func (c *Call) forbidIfWritten() bool {
	if a := &c.latest; a.ctx == nil || a.repeatable || a.ctx.writeCount().Load() == 0 {
		return false
	}
	c.result.Retryable, c.result.MayHaveRun = false, true
	return true
}

// A countingContext is an attemptContext with no limit to enforce.
type countingContext struct {
	context.Context
	writes writeCount
}

func (c *countingContext) Value(key any) any {
	if key == (writeScopeKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// String keeps fmt from reading the count.
func (c *countingContext) String() string { return "pipeline.Call" }

func (c *countingContext) writeCount() *writeCount  { return &c.writes }
func (c *countingContext) outside() context.Context { return c.Context }
func (c *countingContext) forgiven() time.Duration  { return 0 }
func (c *countingContext) settle(bool) bool         { return false }
func (c *countingContext) end()                     {}
