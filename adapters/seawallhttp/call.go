package seawallhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/adapters/internal/resend"
	"github.com/seawall-go/seawall/pipeline"
)

// A call is one request on its way through a pipeline. Under a hedge its
// attempts run at once, and the losers outlive it.
type call struct {
	*transport
	pipeline *pipeline.Pipeline
	request  *http.Request
	// write is whether the request is not idempotent.
	write bool
	// repeatable is whether the request may be sent again after it has run.
	repeatable, racing bool
	// sdkRetry is whether the request is itself a retry, and so gets one attempt.
	sdkRetry bool
	// addressed is the failover target that the request is for, if any.
	addressed *baseURL
	// redirected is whether it follows a target's redirect to itself.
	redirected bool
	// sticky is whether only a target that has seen it can tell a repeat.
	sticky bool
	// mayHaveRun counts the attempts sent, less those known to have done nothing.
	mayHaveRun atomic.Int32

	mu              sync.Mutex
	bodyTaken, over bool
	// failed is the latest attempt, if it got a failed response. The caller gets
	// that unless another attempt starts, which is only known when one does.
	failed *exchange

	first exchange // here to save an allocation
}

func (t *transport) call(p *pipeline.Pipeline, req *http.Request) (*http.Response, error) {
	c := &call{transport: t, pipeline: p, request: req, sdkRetry: isSDKRetry(req.Header)}
	if needsOwnBody(req) {
		var err error
		if c.request, err = withOwnBody(req); err != nil {
			return nil, err
		}
	}
	c.write = !t.idempotent(c.request)
	c.repeatable = !c.write && replayable(c.request)
	defer c.end()

	ctx := req.Context()
	x, done, err := c.open(c.planRoute(ctx, p), p)
	if err == nil {
		x.done, x.write = done, c.write
		x.stall = newStallTimer(p, x)
		return x.deliver(c.answeredBy(x, req)), nil
	}
	callerLeft := ctx.Err() != nil && errors.Is(err, ctx.Err())
	if !callerLeft && is[*StatusError](err) {
		if x := c.swapFailed(nil); x != nil {
			return x.deliver(c.answeredBy(x, req)), nil
		}
	}
	err = finalForAWS(req.Header, err, c.write && c.mayHaveRun.Load() > 0)
	if c.sdkRetry {
		err = pipeline.Ran(err) // an earlier try may have
	}
	return nil, err
}

func (c *call) open(ctx context.Context, p *pipeline.Pipeline) (*exchange, func(error), error) {
	if !c.repeatable || c.sdkRetry || c.sticky || !p.Races() {
		return pipeline.Open(ctx, p, c.attempt)
	}
	// A loser may read the request after the caller has taken it back.
	c.request, c.racing = c.request.Clone(ctx), true
	return pipeline.RaceOpen(ctx, p, c.attempt, func(loser *exchange) { _ = loser.close() })
}

// end closes whatever the caller did not get, and no attempt took.
func (c *call) end() {
	c.mu.Lock()
	failed, bodyTaken := c.failed, c.bodyTaken
	c.failed, c.bodyTaken, c.over = nil, true, true
	c.mu.Unlock()
	if !bodyTaken {
		closeBody(c.request)
	}
	if failed != nil {
		_ = failed.close()
	}
}

// swapFailed keeps x, and returns the exchange that the call no longer keeps.
func (c *call) swapFailed(x *exchange) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.over {
		c.failed, x = x, c.failed
	}
	return x
}

// takeBody returns the request's own body once, and a new one after that: the
// base may still be reading the last.
func (c *call) takeBody() (io.ReadCloser, error) {
	if !hasBody(c.request) {
		return c.request.Body, nil
	}
	c.mu.Lock()
	taken := c.bodyTaken
	c.bodyTaken = true
	c.mu.Unlock()
	if taken {
		return c.request.GetBody()
	}
	return c.request.Body, nil
}

func (c *call) attempt(ctx context.Context) (*exchange, error) {
	watchdog := pipeline.WatchdogOf(ctx)
	if earlier := c.swapFailed(nil); earlier != nil {
		watchdog.Pause()
		earlier.discard()
		watchdog.Restart()
	}
	if hasControlCharacter(c.request) {
		return nil, mark.As(errControlCharacter, pipeline.ClassIgnored)
	}
	req, err := c.routed(ctx)
	if err != nil {
		return nil, err
	}
	body, err := c.takeBody()
	if err != nil {
		return nil, mark.As(fmt.Errorf("seawallhttp: GetBody: %w", err), pipeline.ClassIgnored)
	}
	x := &c.first
	if watchdog.Attempt() > 1 {
		x = new(exchange)
	}
	x.watchdog = watchdog
	ctx, departure, base := c.watch(ctx, req, x, body)
	if c.racing {
		x.request = *req.Clone(ctx)
	} else {
		x.request = *req.WithContext(ctx)
	}
	if !c.repeatable {
		x.request.Header = hideEmptyKeys(x.request.Header)
	}
	x.request.Close = x.request.Close || c.retirer.shouldRetire(&x.request)
	x.setBody(body)

	sending := resend.Begin(c.request.Context(), c.repeatable)
	neverRan, err := c.send(x, base, departure)
	if err == nil {
		return x, nil
	}
	if c.sdkRetry || awsRetries(c.request.Header) || !replayable(c.request) {
		err = pipeline.NoRetry(err)
	}
	if !neverRan && c.generationFailed(x) {
		return nil, pipeline.Repeatable(err)
	}
	return nil, sending.Failed(err, neverRan)
}

// send sends x, and returns the marked error for what came of it.
func (c *call) send(x *exchange, base http.RoundTripper, d *departure) (neverRan bool, err error) {
	c.mayHaveRun.Add(1)
	if err := x.send(base); err != nil {
		if neverRan = d.neverLeft(err); neverRan {
			c.mayHaveRun.Add(-1)
		} else if x.timedOut() && !likelyHTTP1(c.next(), &x.request) { // which closes the connection itself
			c.retirer.failed(&x.request)
		}
		return neverRan, c.judgeError(x, d.cause(err))
	}
	judged := false
	defer func() {
		if !judged { // an option panicked
			_ = x.close()
		}
	}()
	err, judged = c.judgeResponse(x), true
	noteProtocol(c.next(), &x.request, x.response)
	if err != nil && x.blamesServer() {
		c.retirer.failed(&x.request)
	} else {
		c.retirer.answered(&x.request)
	}
	switch {
	case err == nil:
	case errors.Is(err, ErrConflictAfterRetry):
		x.detach()
		x.watchdog.Pause()
		x.discard()
	default:
		if neverRan = c.declined(x); neverRan && x.response.StatusCode != http.StatusTooManyRequests {
			c.mayHaveRun.Add(-1) // as ownConflict has for a 429
		}
		c.keep(x, neverRan)
	}
	return neverRan, err
}

// watch prepares to follow x's departure, if anything depends on it, and returns
// the context and the base to send it with.
func (c *call) watch(ctx context.Context, req *http.Request, x *exchange, body io.ReadCloser) (context.Context, *departure, http.RoundTripper) {
	var d *departure
	base := c.next()
	switch {
	case !c.repeatable && mayUseHTTP2(base, req):
		ctx, d = traceDeparture(ctx, x)
		if canWithholdGetBody(base, req, body) {
			base = withholding{base, d}
		}
	case !c.repeatable || !isSafe(c.request.Method) || mayFailAsWritten(c.request):
		ctx, d = traceDeparture(ctx, nil)
	}
	return ctx, d, base
}

func (c *call) keep(x *exchange, declined bool) {
	x.detach()
	if c.repeatable || declined {
		x.prefetch()
	}
	if surplus := c.swapFailed(x); surplus != nil {
		_ = surplus.close()
	}
}
