// Package ratelimit keeps attempts within a rate, such as a partner's quota.
//
// Each attempt takes a token, retries and hedges included, so no interval sees
// more than PerSecond × its length + Burst of them. A refusal says nothing of
// the dependency, and never counts against its circuit.
package ratelimit

import (
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// Kind is the rate limit's kind.
var Kind = pipeline.Kind{Name: "ratelimit", Place: pipeline.PlaceRateLimit}

// A Limiter is the policy. Its state is a bucket of tokens, which starts full.
type Limiter struct {
	mistakes []pipeline.Mistake
	config   atomic.Pointer[Config]
	bucket   bucket
	front    *semaphore.Weighted // held by the first in line
}

// New returns a rate limit. Build reports any mistake in c.
func New(c Config) *Limiter {
	l := &Limiter{mistakes: c.mistakes(), front: semaphore.NewWeighted(1)}
	c = c.withDefaults()
	l.config.Store(&c)
	l.bucket.tokens, l.bucket.changed = rate.NewLimiter(rate.Limit(c.PerSecond), c.Burst), -forever
	return l
}

// Config returns the settings in force, with the defaults filled in.
func (l *Limiter) Config() Config { return *l.config.Load() }

// Kind implements [pipeline.Policy].
func (l *Limiter) Kind() pipeline.Kind { return Kind }

// Validate implements [pipeline.Validator].
func (l *Limiter) Validate() []pipeline.Mistake { return l.mistakes }

// Settings implements [pipeline.Describer].
func (l *Limiter) Settings() []slog.Attr { return setting.List(l.Config()) }

// Reconfigure implements [pipeline.Reconfigurer]. Tokens that are spent stay
// spent, and calls that are waiting are served at the new rate.
func (l *Limiter) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Limiter)
	if ok && n.Config() != l.Config() {
		config := n.config.Load()
		l.config.Store(config)
		l.bucket.resize(config)
	}
	return ok
}

// Levels implements [pipeline.Leveler], with "tokens" and "queued".
func (l *Limiter) Levels() []pipeline.Level {
	tokens, queued := l.bucket.load()
	return []pipeline.Level{{Name: "tokens", Value: tokens}, {Name: "queued", Value: queued}}
}

// Idle implements [pipeline.Idler]: the bucket is full, as a new one would be.
func (l *Limiter) Idle() bool {
	tokens, _ := l.bucket.load()
	return tokens >= int64(l.config.Load().Burst)
}

// Blocked implements [pipeline.Blocker]: until a token is free.
func (l *Limiter) Blocked(bool) (changed <-chan struct{}, longest time.Duration) {
	wait, _ := l.bucket.join(-1)
	return nil, wait
}

// Enter implements [pipeline.Policy].
func (l *Limiter) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if l.bucket.take() {
		c.Admit()
		return 0, nil
	}
	return 0, l.queue(c)
}

// Exit implements [pipeline.Policy].
func (l *Limiter) Exit(*pipeline.Call, pipeline.Ticket) {}
