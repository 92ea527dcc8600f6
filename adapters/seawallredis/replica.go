package seawallredis

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/policies"
)

// A replica is one call of Join.
type replica struct {
	id       string
	config   Config
	client   redis.UniversalClient
	registry *policies.Registry
	keys     []string
	channel  string

	changed, woken signal // by a circuit; by the fleet
	hurried        circuitSet
	orders         chan orderRequest
	gone           chan struct{}
	health         *health
	replicas       atomic.Int64
	warnedDeaf     sync.Once

	// Join's goroutine alone uses the rest.
	circuits   map[*breaker.Breaker]*circuit
	byID       map[string]*circuit
	nextLook   time.Time
	ledger     ledger
	regrouping regrouping
	scripts    *rate.Limiter
}

// A signal is raised any number of times, without waiting, and received once.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newReplica(client redis.UniversalClient, registry *policies.Registry, c Config) *replica {
	r := &replica{
		id: rand.Text()[:16], config: c, client: client, registry: registry,
		changed: make(signal, 1), woken: make(signal, 1), orders: make(chan orderRequest), gone: make(chan struct{}),
		health: newHealth(c.Logger), circuits: map[*breaker.Breaker]*circuit{}, byID: map[string]*circuit{},
		ledger: newLedger(), scripts: rate.NewLimiter(scriptsPerSecond, scriptBurst),
	}
	r.keys, r.channel = keysOf(c.Namespace)
	return r
}

// run makes one link after another, until ctx ends.
func (r *replica) run(ctx context.Context) {
	delays := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxInterval(heartbeat), backoff.WithMaxElapsedTime(0))
	for ctx.Err() == nil {
		began := time.Now()
		r.runLink(ctx)
		if time.Since(began) > replicaLasts {
			delays.Reset()
		}
		r.findCircuits()
		r.refuseOrders(ctx, delays.NextBackOff())
	}
}

func (r *replica) runLink(ctx context.Context) {
	l := newLink(ctx, r.client)
	defer l.close()
	err := r.serve(ctx, l)
	if _, refused := errors.AsType[redis.Error](err); refused {
		r.ledger.session = 0 // the script may have stopped half-way
	}
	switch {
	case ctx.Err() == nil:
		r.health.down(explain(err))
	case l.answered:
		ctx, cancel := context.WithTimeout(l.life, partWithin)
		defer cancel()
		_, _ = r.send(ctx, l, message{Leaving: true, Session: r.ledger.session}) // or else it expires
	}
}

// serve keeps the circuits and the store in step, until the link fails.
func (r *replica) serve(ctx context.Context, l *link) error {
	err := r.exchange(ctx, l)
	if err != nil {
		return err
	}
	l.listen(r.channel, r.hear, r.warnDeaf)
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case request := <-r.orders:
			err = r.giveOrder(ctx, l, request)
		case <-r.woken:
			r.look()
			err = r.exchangeIf(ctx, l, true)
		case <-r.changed:
			r.reviewHurried()
			err = r.exchangeIf(ctx, l, r.ledger.hasWork())
		case <-ticker.C:
			r.look()
			err = r.exchangeIf(ctx, l, r.ledger.hasWork() || r.regrouping.needsCount(time.Now()))
		}
	}
	return err
}

// hear takes a wake-up: whom it is for, or "*", and who caused it.
func (r *replica) hear(text string) {
	if to, from, _ := strings.Cut(text, " "); text == "" || to == r.id || to == "*" && from != r.id {
		r.woken.raise()
	}
}

func (r *replica) warnDeaf(err error) {
	r.warnedDeaf.Do(func() {
		r.config.Logger.Warn("seawall: Redis refuses the fleet's channel; news travels by heartbeat, up to a second late", "error", err)
	})
}

// exchangeIf makes an exchange if there is news, or a heartbeat is due. A store
// that keeps nothing gets the heartbeats alone.
func (r *replica) exchangeIf(ctx context.Context, l *link, news bool) error {
	now := time.Now()
	if news && !r.regrouping.futile(now) || now.Sub(r.ledger.clock.received) > heartbeat-lookEvery {
		return r.exchange(ctx, l)
	}
	return nil
}

// exchange sends what is unsent, and acts on the reply.
func (r *replica) exchange(ctx context.Context, l *link) error {
	m := r.ledger.nextMessage()
	answer, err := r.send(ctx, l, m)
	if err != nil {
		return err
	}
	now := answer.clock.received
	r.replicas.Store(int64(answer.replicas))
	if began := r.ledger.take(m, answer); began {
		r.regrouping.begin(now)
		r.reviewAll()
	}
	r.regrouping.count(answer.replicas, now)
	for id := range answer.entries {
		if c := r.byID[id]; c != nil {
			r.hurried.add(c)
		}
	}
	r.reviewHurried()

	// A full store can let a session begin, and then refuse or evict it. So the
	// link is up only once a session has outlasted its first exchange.
	switch {
	case r.regrouping.futile(now):
		r.health.down(errDataLost)
	case answer.session != 0 && answer.session == m.Session, r.health.linked():
		r.health.up()
	}
	if r.ledger.hasWork() {
		r.changed.raise()
	}
	return nil
}

// send is the only way to the script, and so bounds its rate whatever else goes wrong.
func (r *replica) send(ctx context.Context, l *link, m message) (reply, error) {
	select {
	case <-time.After(r.scripts.Reserve().Delay()):
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	m.Replica, m.Quorum, m.Channel = r.id, r.config.Quorum, r.channel
	m.Lasts, m.ResetsLast, m.Page = replicaLasts.Milliseconds(), resetsLast.Milliseconds(), page
	return l.exchange(ctx, r.keys, m)
}
