package breaker

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Peers is a breaker's link to others that guard the same dependency, such as
// those of a service's other replicas. Package seawallredis provides one.
type Peers interface {
	// MayProbe is asked when a half-open circuit has a place for a probe. It
	// runs under the breaker's lock, so it must not wait or use the breaker.
	MayProbe() bool
	// View returns what was last heard of the peers, without waiting.
	View() PeerView
	// Order gives an order to every peer, this one included.
	Order(context.Context, Order) error
}

// A PeerView is a group of peers as one of them sees it.
type PeerView struct {
	// Linked is whether this breaker is in touch with the others. While it is
	// not, it decides alone, and the fields below are what it last heard.
	Linked bool
	// LinkError is why it is not linked, and nil while it is.
	LinkError error
	// Closed, Open and HalfOpen count the peers in each state, this one included.
	Closed, Open, HalfOpen int
	// Callers is how many have called the dependency lately.
	Callers int
	// Votes is how many have opened on their own evidence. Quorum of them open
	// the circuit for all.
	Votes, Quorum int
	// OpenForAll is whether a quorum has done so, and no probe has yet closed it.
	OpenForAll bool
	// Prober is whether it is this breaker's turn to probe for all.
	Prober bool
	// Override is the one in force for all, or "". A later override of this
	// breaker alone outranks it: see [Snapshot.ForcedByPeers].
	Override Order
	// OverrideAt is when that override was given, and OverrideBy by whom, if known.
	OverrideAt time.Time
	OverrideBy string
}

// An Order is an operator's word to a whole group of peers.
type Order string

// The orders, which do as the methods of the same names.
const (
	OrderForceOpen   Order = "force_open"
	OrderForceClosed Order = "force_closed"
	OrderReset       Order = "reset"
)

// ErrNoPeers is the error of [Breaker.OrderPeers] for a breaker that is alone.
var ErrNoPeers = errors.New("breaker: the circuit is not shared with any peers")

// ErrOrderNotSent matches an error of [Breaker.OrderPeers] for an order that
// never left this process, and never will.
var ErrOrderNotSent = errors.New("the order was not sent")

type operatorKey struct{}

// WithOperator names who gives an order, for [Breaker.OrderPeers]. Every peer
// sees the name in [PeerView.OverrideBy].
func WithOperator(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, operatorKey{}, name)
}

// Operator returns the name given to [WithOperator], or "".
func Operator(ctx context.Context) string {
	name, _ := ctx.Value(operatorKey{}).(string)
	return name
}

// OrderPeers overrides or resets this circuit and those of all its peers. An
// override also reaches peers that join later. OrderPeers waits for the link;
// after an error other than [ErrNoPeers] or [ErrOrderNotSent], the order may
// still have gone out.
func (b *Breaker) OrderPeers(ctx context.Context, o Order) error {
	if o != OrderForceOpen && o != OrderForceClosed && o != OrderReset {
		return fmt.Errorf("breaker: unknown order %q", o)
	}
	m := b.membership.Load()
	if m == nil {
		return ErrNoPeers
	}
	return m.peers.Order(ctx, o)
}

// A Membership is how a group of peers acts on one breaker. After Leave its
// methods do nothing.
type Membership struct {
	breaker *Breaker
	peers   Peers
}

// Join makes the breaker one of a group. It returns false if it already is.
func (b *Breaker) Join(p Peers) (m *Membership, ok bool) {
	if m = (&Membership{b, p}); b.membership.CompareAndSwap(nil, m) {
		return m, true
	}
	return nil, false
}

// Leave lets the breaker decide alone again, from the state that it is in.
func (m *Membership) Leave() { m.breaker.membership.CompareAndSwap(m, nil) }

// Open opens the circuit, unless it is forced, until the group's next probe.
// One that is open already keeps its cause. wait is the whole of the group's
// present wait, which a failed probe doubles as Config.MaxOpenFor allows.
func (m *Membership) Open(nextProbe time.Time, wait time.Duration) {
	m.act((*circuit).advance)
	m.act(func(c *circuit) *transition {
		if c.forced() {
			return nil
		}
		c.wait = min(wait, longestWait)
		left := max(time.Until(nextProbe), 0)
		if c.state != Open {
			return c.moveTo(Open, CausePeersOpened, left)
		}
		g := c.amend()
		g.lasts = g.age() + left
		g.refusal = &OpenError{State: Open, NextProbe: g.since.Add(g.lasts)}
		return nil
	})
}

// Close closes the circuit, unless it is forced, as its own probes would have.
func (m *Membership) Close() {
	m.act((*circuit).advance)
	m.act(func(c *circuit) *transition {
		if c.state == Closed || c.forced() {
			return nil
		}
		return c.moveTo(Closed, CausePeersRecovered, c.config.RampUp)
	})
}

// Obey carries out an order that was given to the group.
func (m *Membership) Obey(o Order) {
	m.act(func(c *circuit) *transition {
		switch o {
		case OrderForceOpen:
			return c.moveTo(Open, CausePeersForced, 0)
		case OrderForceClosed:
			return c.moveTo(Closed, CausePeersForced, 0)
		case OrderReset:
			return c.moveTo(Closed, CausePeersReset, 0)
		}
		return nil
	})
}

func (m *Membership) act(step func(*circuit) *transition) {
	if m.breaker.membership.Load() == m {
		m.breaker.updateNow(nil, step)
	}
}

// mayProbe reports whether c needs a probe, and any peers leave it to this breaker.
func (b *base) mayProbe(c *circuit) bool {
	m := b.membership.Load()
	return c.needsProbe() && (m == nil || m.peers.MayProbe())
}
