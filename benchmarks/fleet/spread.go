package fleet

import (
	"context"
	"time"

	"github.com/seawall-go/seawall/breaker"
)

// Quorum is how long a change takes to reach the last replica.
type Quorum struct {
	Replicas, Rounds int
	// Open runs from the call that completes a majority. Close runs from the
	// probe that closes one replica's circuit.
	Open, Close Spread
}

// TimeToQuorum opens and closes a fleet of at least three replicas, so many times.
func TimeToQuorum(ctx context.Context, replicas, rounds int) (Quorum, error) {
	return withRig(ctx, func(r *rig) Quorum {
		all, majority := r.fleet(replicas, 0, 200*time.Millisecond), replicas/2+1
		var opens, closes []time.Duration
		for round := range rounds {
			if round > 0 {
				r.sleep(time.Second) // or the bound on a replica's scripts would be measured
			}
			r.call(fail, all[:majority-1]...)
			r.sleep(20 * time.Millisecond)
			began := time.Now()
			r.call(fail, all[majority-1])
			r.await("all open", all, isOpen)
			var last time.Duration
			for _, follower := range all[majority:] {
				if outage := follower.Snapshot().Outage; outage != nil {
					last = max(last, outage.Since.Sub(began))
				}
			}
			opens = append(opens, last)

			for all[0].State() != breaker.Closed && r.ctx.Err() == nil {
				r.call(succeed, all...)
				r.sleep(time.Millisecond)
			}
			lastClosed, firstClosed := r.await("all close", all, isClosed), time.Now()
			for _, each := range all {
				if since := each.Snapshot().Since; since.Before(firstClosed) {
					firstClosed = since
				}
			}
			closes = append(closes, lastClosed.Sub(firstClosed))
		}
		return Quorum{replicas, rounds, spreadOf(opens), spreadOf(closes)}
	})
}

// NewReplica is how long a replica that joins during an outage takes to open.
type NewReplica struct {
	Replicas, Rounds int
	// Open runs from the call of Join, and so includes connecting.
	Open Spread
}

// TimeToNewReplica adds one replica to an open fleet, so many times.
func TimeToNewReplica(ctx context.Context, replicas, rounds int) (NewReplica, error) {
	return withRig(ctx, func(r *rig) NewReplica {
		all := r.fleet(replicas, 0, time.Hour)
		r.call(fail, all[:replicas/2+1]...)
		r.await("all open", all, isOpen)
		var opens []time.Duration
		for range rounds {
			ctx, leave := context.WithCancel(r.ctx)
			newcomer, began := r.lone(time.Hour), time.Now()
			r.join(ctx, newcomer, 0)
			opens = append(opens, r.await("it opens", []replica{newcomer}, isOpen).Sub(began))
			leave()
		}
		return NewReplica{replicas, rounds, spreadOf(opens)}
	})
}

// CatchUp is how long trips made while Redis was away take to reach every replica.
type CatchUp struct {
	Replicas int
	// Away is how long Redis was down. Took runs from its restart, empty.
	Away, Took time.Duration
}

// TimeToCatchUp kills Redis, trips a majority, and starts Redis again.
func TimeToCatchUp(ctx context.Context, replicas int, away time.Duration) (CatchUp, error) {
	return withRig(ctx, func(r *rig) CatchUp {
		all := r.fleet(replicas, 0, time.Hour)
		r.server.Stop()
		r.call(fail, all[:replicas/2+1]...)
		r.sleep(away)
		began := time.Now()
		r.check(r.server.Start())
		return CatchUp{replicas, away, r.await("all open", all, isOpen).Sub(began)}
	})
}
