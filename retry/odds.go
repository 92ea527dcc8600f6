package retry

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// A failure is a sort of error whose retries tend to fare alike.
type failure uint8

const (
	ordinary failure = iota
	invited          // the dependency said when to come back
	timedOut
	sortsOfFailure
)

func failureOf(err error) failure {
	if _, ok := pipeline.RetryDelay(err); ok {
		return invited
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return timedOut
	}
	return ordinary
}

// An outlook is what recent retries say of the next one.
type outlook uint8

const (
	unclear   outlook = iota // the budget decides
	promising                // it need not be paid for
	futile                   // it is not made
)

// given allows for a retry that goes to another target than the one that failed.
func (o outlook) given(detour routing.Detour) outlook {
	switch {
	case detour == routing.AroundFault:
		return promising
	case detour == routing.Elsewhere && o == futile:
		return unclear
	}
	return o
}

const (
	enough     = 8  // retries, to judge by
	remembered = 32 // at most
	fade       = 20 * time.Second
	// sampleEvery is how many futile retries are skipped for each one that is
	// made, to see whether they still are.
	sampleEvery = 16
)

// odds is how recent retries have fared.
type odds struct {
	mu    sync.Mutex
	sorts [sortsOfFailure]tally
}

type tally struct {
	made, succeeded float64
	at              time.Duration
	skipped         int
}

func (o *odds) add(f failure, made, succeeded float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.current(f)
	t.made, t.succeeded = t.made+made, t.succeeded+succeeded
	if t.made > remembered {
		t.scale(remembered / t.made)
	}
}

func (o *odds) current(f failure) *tally {
	t, now := &o.sorts[f], clock.Now()
	if t.made > 0 {
		t.scale(math.Exp(-float64(now-t.at) / float64(fade)))
	}
	t.at = now
	return t
}

func (t *tally) scale(by float64) { t.made, t.succeeded = t.made*by, t.succeeded*by }

// begun and ended note a retry. One that follows a timeout counts as failed
// until it succeeds: by the time that it timed out too, many more would be
// holding slots.
func (o *odds) begun(f failure) {
	if f == timedOut {
		o.add(f, 1, 0)
	}
}

func (o *odds) ended(f failure, succeeded bool) {
	var made, won float64
	if f != timedOut {
		made = 1
	}
	if succeeded {
		won = 1
	}
	o.add(f, made, won)
}

func (o *odds) outlook(f failure) outlook {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch t := o.current(f); {
	case t.made < enough && f == invited, t.made >= enough && t.succeeded >= t.made*promisingShare[f]:
		return promising
	case t.made >= enough && t.succeeded < t.made/16:
		if t.skipped++; t.skipped%sampleEvery != 0 {
			return futile
		}
	}
	return unclear
}

// promisingShare is the share of retries that must succeed for the next to be
// free. One that follows a timeout never is: it may hold a slot for as long again.
var promisingShare = [sortsOfFailure]float64{ordinary: 0.3, invited: 0.5, timedOut: math.Inf(1)}
