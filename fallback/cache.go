package fallback

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/standin"
	"github.com/seawall-go/seawall/pipeline"
)

// A Cache remembers the last good value of each key, to stand in while the
// dependency fails. It saves no calls: every Get asks the dependency first.
//
// It is safe for concurrent use and needs no closing. Callers share its values,
// so they must not change what those point to.
type Cache[K comparable, V any] struct {
	maxAge time.Duration
	// bare has no policies and no observers. It judges errors for Around.
	bare *pipeline.Pipeline
	// lastSeq numbers attempts as they start, so that a late answer never replaces a newer one.
	lastSeq atomic.Uint64

	mu      sync.Mutex
	entries *simplelru.LRU[K, entry[V]]
	pending map[K]inFlight
}

type entry[V any] struct {
	value    V
	received time.Duration
}

// inFlight orders the calls under way for one key. It is kept apart from the
// entries, so that the order survives a key's eviction or removal.
type inFlight struct {
	calls int
	// appliedSeq is the latest attempt to have stored or removed the key.
	appliedSeq uint64
}

// A Result is a value from a [Cache], with where it came from.
type Result[V any] struct {
	Value V
	// Stale is whether Value was remembered, rather than given just now.
	Stale bool
	// Age is how long ago the dependency gave a stale value.
	Age time.Duration
	// Cause is the error that a stale value stands in for. [Cache.Last] has none.
	Cause error
}

// NewCache returns an empty cache, or an error with every mistake in c.
func NewCache[K comparable, V any](c Config) (*Cache[K, V], error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	c = c.withDefaults()
	entries, err := simplelru.NewLRU[K, entry[V]](c.MaxEntries, nil)
	if err != nil {
		return nil, err
	}
	bare, err := pipeline.New("fallback").Build()
	if err != nil {
		return nil, err
	}
	return &Cache[K, V]{maxAge: c.MaxAge, bare: bare, entries: entries, pending: map[K]inFlight{}}, nil
}

// Get is [pipeline.GetOr] with the last good value of key as the fallback.
//
// A success is remembered. An expected error, such as "not found", is returned,
// and the key is forgotten. After any other error but the caller's cancellation,
// Get returns the remembered value, marked stale, or the error if there is none.
//
// Where calls for a key overlap, the answer that was asked for last is the one
// kept, in whatever order they arrive.
func (c *Cache[K, V]) Get(ctx context.Context, p *pipeline.Pipeline, key K, fn func(context.Context) (V, error)) (Result[V], error) {
	result, _, err := c.get(ctx, p, key, fn)
	return result, err
}

// Around is [Cache.Get] for a function that already goes through p, such as a
// request by a client whose transport has p. It calls fn once, directly, and
// uses p only to report the fallback. With a nil p nothing is reported.
func (c *Cache[K, V]) Around(ctx context.Context, p *pipeline.Pipeline, key K, fn func(context.Context) (V, error)) (Result[V], error) {
	result, failure, err := c.get(ctx, c.bare, key, fn)
	if failure != nil && p != nil {
		decision := "failed"
		if result.Stale {
			decision = "used"
		}
		p.Report(ctx, "fallback", decision, slog.String("reason", pipeline.ErrorType(failure)))
	}
	return result, err
}

// get also returns the failure that called for a fallback, if one did.
func (c *Cache[K, V]) get(ctx context.Context, p *pipeline.Pipeline, key K, fn func(context.Context) (V, error)) (result Result[V], failure, err error) {
	var (
		seq    uint64 // of the last attempt
		change update[V]
	)
	// GetOr tells p that a fallback is ready, and tells no pipeline inside fn.
	if ready := c.begin(key); ready == (p == c.bare) {
		ctx = standin.With(ctx, ready)
	}
	defer c.end(key, &change)

	value, err := pipeline.GetOr(ctx, p, func(ctx context.Context) (V, error) {
		seq = c.lastSeq.Add(1)
		return fn(ctx)
	}, func(_ context.Context, cause error) (V, error) {
		failure = cause
		if result, _ = c.Last(key); !result.Stale {
			return result.Value, cause
		}
		result.Cause = cause
		return result.Value, nil
	})
	result.Value = value

	switch {
	case failure != nil:
	case err == nil:
		change = update[V]{seq: seq, entry: entry[V]{value, clock.Now()}}
	// Only an expected error or a cancellation skips the fallback.
	case pipeline.IsExpected(err), !errors.Is(ctx.Err(), context.Canceled):
		change = update[V]{seq: seq, remove: true}
	}
	return result, failure, err
}

// An update is what a call has learnt about its key. The zero value is nothing.
type update[V any] struct {
	seq    uint64
	remove bool
	entry  entry[V]
}

// begin reports whether key has a value. Its age is not worth a reading of the clock.
func (c *Cache[K, V]) begin(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.pending[key]
	f.calls++
	c.pending[key] = f
	return c.entries.Contains(key)
}

func (c *Cache[K, V]) end(key K, change *update[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.pending[key]
	if change.seq > f.appliedSeq {
		f.appliedSeq = change.seq
		if change.remove {
			c.entries.Remove(key)
		} else {
			c.entries.Add(key, change.entry)
		}
	}
	if f.calls--; f.calls == 0 {
		delete(c.pending, key)
	} else {
		c.pending[key] = f
	}
}

// Last returns the remembered value of key, marked stale, without a call. It
// reports false if there is none within MaxAge.
func (c *Cache[K, V]) Last(key K) (Result[V], bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.entries.Get(key); ok {
		if age := clock.Now() - e.received; age <= c.maxAge {
			return Result[V]{Value: e.value, Stale: true, Age: age}, true
		}
		c.entries.Remove(key)
	}
	return Result[V]{}, false
}

// Forget removes key, as after changing or deleting what it stands for. An
// attempt that is already under way will not bring it back.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if f, ok := c.pending[key]; ok {
		f.appliedSeq = c.lastSeq.Add(1)
		c.pending[key] = f
	}
}

// Len returns how many keys are kept. It counts one that is past MaxAge until
// that is looked up or makes room for another.
func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Len()
}
