package incident

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/jitter"
	"github.com/seawall-go/seawall/internal/wake"
	"github.com/seawall-go/seawall/pipeline"
)

// A run begins with this long in good health, and at least this many calls for
// each replica.
const (
	healthyFor   = 10 * second
	healthyCalls = 100
)

// Play runs an incident against a contender. Calls arrive at random, whatever
// became of earlier ones, from a healthy spell until the contender has
// recovered or plainly will not. Runs may be played in parallel.
func Play(i Incident, setup Setup, contender Contender) (result Result, err error) {
	if !(setup.Rate > 0) || setup.Latency < 0 || setup.Lasts < 0 {
		return Result{}, fmt.Errorf("incident: want a positive rate and no negative time, got %+v", setup)
	}
	jitter.FromClock()
	InVirtualTime(func() {
		// A bubble's clock starts in 2000. Some libraries take a time before the
		// start of the process to mean "never".
		time.Sleep(100 * 365 * 24 * time.Hour)

		s := newScript(i, setup)
		healthy := max(healthyFor, 10*s.Latency, scale(second, healthyCalls*float64(s.replicas)/s.Rate))
		r := &run{script: s, start: time.Now().Add(healthy), idle: make(chan *call), ledger: newLedger(s)}
		r.clients = make([]Client, s.replicas)
		for n := range r.clients {
			if r.clients[n], err = contender(decisions{r}); err != nil {
				return
			}
		}
		r.offer()
		result = r.ledger.close()
	})
	return result, err
}

// A run is a script being played.
type run struct {
	*script
	start   time.Time
	clients []Client
	callers sync.WaitGroup
	idle    chan *call // to callers that are between calls

	mu     sync.Mutex // also guards the script's server, and each call
	ledger *ledger
}

func (r *run) now() time.Duration { return time.Since(r.start) }

// A call is one caller's need for an answer.
type call struct {
	turn            time.Duration // how late it wakes, under InOrder
	began, ordinary time.Duration
	key             float64
	write           bool
	client          Client
	// source is the call's own, so that what it draws does not depend on how
	// many attempts other calls made.
	source rand.PCG
	dice   *rand.Rand

	attempts, ran int
	held          bool
	cut           bool // its first attempt was running when the server died
}

// offer makes the calls, and returns when all have ended.
func (r *run) offer() {
	ctx, giveUp := context.Background(), func() {}
	if r.Patience > 0 {
		ctx, giveUp = context.WithCancel(ctx)
	}
	defer giveUp()
	for {
		now, rate := r.now(), r.Rate
		if r.during(now) {
			rate *= r.surge
		}
		gap := scale(second, r.dice.ExpFloat64()/rate)
		if now < 0 && now+gap >= 0 { // the rate changes, and a batch is due
			time.Sleep(-now)
			for range r.batch {
				r.begin(ctx)
				if r.InOrder {
					time.Sleep(time.Nanosecond)
				}
			}
			continue
		}
		time.Sleep(gap)
		if r.over() {
			break
		}
		r.begin(ctx)
	}
	close(r.idle)
	defer time.AfterFunc(r.Patience, giveUp).Stop()
	r.callers.Wait()
	if r.InOrder { // hedges that lost may still be waiting for their turn
		time.Sleep(ms)
	}
}

func (r *run) over() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	return r.ledger.settled(now) || now > r.Lasts+r.watch || r.ledger.wastedEnough(now)
}

func (r *run) begin(ctx context.Context) {
	c := &call{began: r.now(), key: r.dice.Float64(), write: r.dice.Float64() < r.writes, client: r.clients[r.dice.IntN(r.replicas)]}
	c.source.Seed(r.dice.Uint64(), r.dice.Uint64())
	c.dice = rand.New(&c.source)
	c.ordinary = r.work(c.began, c.dice)
	r.mu.Lock()
	c.turn = time.Duration(1 + r.ledger.result.Calls%10_000)
	r.ledger.began(c)
	r.mu.Unlock()

	select {
	case r.idle <- c: // a used goroutine has grown its stack already
	default:
		r.callers.Go(func() {
			r.make(ctx, c)
			for c := range r.idle {
				r.make(ctx, c)
			}
		})
	}
}

func (r *run) make(ctx context.Context, c *call) {
	if r.InOrder {
		ctx = wake.Late(ctx, c.turn)
	}
	if r.deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.deadline)
		defer cancel()
	}
	err := c.client(ctx, c.write, func(ctx context.Context) error {
		err := marked(r.attempt(ctx, c), c.write)
		if err != nil && r.spent(c) {
			return pipeline.NoRetry(err)
		}
		return err
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledger.ended(c, r.now(), err == nil)
}

// spent reports whether c has had all the attempts that the setup allows.
func (r *run) spent(c *call) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.MaxAttempts > 0 && c.attempts >= r.MaxAttempts
}

func (r *run) attempt(ctx context.Context, c *call) error {
	if r.InOrder && r.now() > c.began {
		time.Sleep(c.turn)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	after, err := r.send(c)
	answer := time.NewTimer(after)
	defer answer.Stop()
	select {
	case <-answer.C:
		return err
	case <-ctx.Done():
		if r.InOrder { // a timeout may fall on the very instant of another call's token
			time.Sleep(c.turn)
		}
		return ctx.Err()
	}
}

func (r *run) send(c *call) (time.Duration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := attempt{at: r.now(), work: c.ordinary, key: c.key, dice: c.dice}
	if c.attempts++; c.attempts > 1 {
		a.work = r.work(a.at, c.dice)
	}
	after, err := r.serve(a)
	if c.attempts == 1 {
		c.held = a.at > c.began
		if r.queueIsOrdinary {
			c.ordinary = after
		}
		c.cut = err == error(errReset) && after < silence //nolint:errorlint // the script's own, unwrapped
	}
	if !NeverRan(err) {
		c.ran++
	}
	r.ledger.sent(a.at)
	return after, err
}
