package seawallredis

import (
	"context"
	"fmt"
	"time"

	"github.com/seawall-go/seawall/breaker"
)

type orderRequest struct {
	circuit *circuit
	order   order // not yet stamped
	answer  chan error
}

// Order implements [breaker.Peers].
func (c *circuit) Order(ctx context.Context, o breaker.Order) error {
	if err := ctx.Err(); err != nil {
		return notSent(err)
	}
	request := orderRequest{c, order{Order: o}, make(chan error, 1)}
	if request.order.overrides() {
		const longestName = 200
		request.order.By = fmt.Sprintf("%.*s", longestName, breaker.Operator(ctx))
	}
	select {
	case c.replica.orders <- request:
	case <-c.replica.gone:
		return breaker.ErrNoPeers
	case <-time.After(replicaLasts):
		return notSent(linkDown(errStalled))
	case <-ctx.Done():
		return notSent(ctx.Err())
	}
	select {
	case err := <-request.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func notSent(why error) error  { return fmt.Errorf("%w: %w", breaker.ErrOrderNotSent, why) }
func linkDown(why error) error { return fmt.Errorf("%w: %w", ErrLinkDown, why) }

// giveOrder takes the order's stamp from one exchange and sends it in the next,
// so that a copy which arrives late cannot undo a later order. It returns an
// error only if the link has failed.
func (r *replica) giveOrder(ctx context.Context, l *link, request orderRequest) error {
	defer close(request.answer)
	why, err := r.exchangeForOrder(ctx, l)
	if why != nil {
		request.answer <- notSent(why)
		return err
	}
	c, o := request.circuit, request.order
	o.At = max(r.ledger.clock.now, r.ledger.entryOf(c.member).order.At+1)
	r.ledger.queueOrder(c.id, o)
	for why == nil && r.ledger.unsentOrders[c.id] == o {
		why, err = r.exchangeForOrder(ctx, l)
	}
	if why != nil {
		delete(r.ledger.unsentOrders, c.id) // nobody expects it once told that it failed
		request.answer <- why
	}
	return err
}

// exchangeForOrder returns why an order cannot go on, and any failure of the link.
func (r *replica) exchangeForOrder(ctx context.Context, l *link) (why, failure error) {
	if r.regrouping.futile(time.Now()) {
		return linkDown(errDataLost), nil
	}
	if err := r.exchange(ctx, l); err != nil {
		return linkDown(explain(err)), err
	}
	return nil, nil
}

// refuseOrders passes the time between two links.
func (r *replica) refuseOrders(ctx context.Context, d time.Duration) {
	for over := time.After(d); ctx.Err() == nil; {
		select {
		case request := <-r.orders:
			request.answer <- notSent(linkDown(r.health.err()))
		case <-over:
			return
		case <-ctx.Done():
		}
	}
}

// obey applies the fleet's order, unless this replica has had a later one of its
// own. It reports whether it did.
func (c *circuit) obey(e *entry, s breaker.Snapshot) bool {
	o := e.order
	supersedes := o.At != c.obeyed && s.Since.Before(e.clock.local(o.At))
	switch {
	case o.overrides() && (!s.Forced || supersedes || s.ForcedByPeers && o.At != c.obeyed):
		c.membership.Obey(o.Order)
	case !o.overrides() && s.ForcedByPeers, o.resets() && supersedes:
		c.membership.Obey(breaker.OrderReset)
	default:
		return false
	}
	return true
}
