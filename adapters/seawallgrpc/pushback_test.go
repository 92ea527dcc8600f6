package seawallgrpc_test

import (
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestAShedWriteIsResentAfterItsDelay(t *testing.T) {
	for name, c := range map[string]struct {
		shed handler
		wait time.Duration
	}{
		"Unavailable":               {pushesBack(errUnavailable, "1500"), 1500 * time.Millisecond},
		"ResourceExhausted":         {pushesBack(status.Error(codes.ResourceExhausted, ""), "1500"), 1500 * time.Millisecond},
		"pushback of zero":          {pushesBack(errUnavailable, "0"), 0},
		"a short pushback":          {pushesBack(errUnavailable, "5"), 5 * time.Millisecond},
		"pushback before RetryInfo": {pushesBack(withRetryInfo(codes.Unavailable, 3*time.Second), "500"), 500 * time.Millisecond},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r, began := newRig(t, setup{}, inTurn(c.shed, answers)), time.Now()
			testkit.Is(t, r.call(t.Context()))
			testkit.Equal(t, "wait", time.Since(began), c.wait)
			r.ran(t, 2)
		})
	}
}

func TestOtherPushbackResendsOnlyIdempotentCalls(t *testing.T) {
	afterHeaders := func(ss grpc.ServerStream, run int) error {
		_ = ss.SendHeader(nil)
		return pushesBack(errUnavailable, "500")(ss, run)
	}
	for name, c := range map[string]struct {
		first handler
		wait  time.Duration
	}{
		"after headers":            {afterHeaders, 500 * time.Millisecond},
		"with Internal":            {pushesBack(status.Error(codes.Internal, ""), "500"), 500 * time.Millisecond},
		"with DeadlineExceeded":    {pushesBack(status.Error(codes.DeadlineExceeded, ""), "500"), 500 * time.Millisecond},
		"with an answer":           {pushesBack(status.Error(codes.Aborted, ""), "500"), 500 * time.Millisecond},
		"a short RetryInfo":        {fails(withRetryInfo(codes.Unavailable, time.Millisecond)), firstDelay},
		"RetryInfo":                {fails(withRetryInfo(codes.ResourceExhausted, 3*time.Second)), 3 * time.Second},
		"RetryInfo with an answer": {fails(withRetryInfo(codes.Aborted, time.Second)), time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			everyResendable(t, func(t *testing.T, send sender) {
				write := newRig(t, setup{}, inTurn(c.first, answers))
				if send(t.Context(), write) == nil {
					t.Error("the write succeeded")
				}
				write.ran(t, 1)

				read, began := newRig(t, with(idempotent), inTurn(c.first, answers)), time.Now()
				testkit.Is(t, send(t.Context(), read))
				testkit.Equal(t, "wait", time.Since(began), c.wait)
			})
		})
	}
}

func TestAHedgeWaitsForPushback(t *testing.T) {
	const stagger, wait = 50 * time.Millisecond, 2 * time.Second
	slowlyFails := func(ss grpc.ServerStream, _ int) error {
		_ = pause(ss.Context(), 2*stagger+time.Millisecond)
		return errUnavailable
	}
	hedged := with(idempotent)
	hedged.policies = []pipeline.Policy{
		hedge.New(hedge.Config{Delay: stagger}), retry.New(retry.Config{Delay: time.Millisecond, NoJitter: true}),
	}
	for name, c := range map[string]struct {
		h    handler
		runs int
	}{
		"the first attempt's":           {inTurn(pushesBack(errUnavailable, "2000"), answers), 2},
		"though another fails after it": {inTurn(slowlyFails, pushesBack(errUnavailable, "2000"), answers), 3},
		"RetryInfo":                     {inTurn(slowlyFails, fails(withRetryInfo(codes.Unavailable, wait)), answers), 3},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r, began := newRig(t, hedged, c.h), time.Now()
			testkit.Is(t, r.call(t.Context()))
			if took := time.Since(began); took < wait {
				t.Errorf("answered after %v, want no attempt for %v", took, wait)
			}
			r.ran(t, c.runs)
		})
	}
	testkit.Virtually(t, "or stops", func(t *testing.T) {
		r := newRig(t, hedged, inTurn(slowlyFails, pushesBack(errUnavailable, "-1"), answers))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 2)
	})
}

func TestPushbackCanStopEvenAnIdempotentCall(t *testing.T) {
	for name, h := range map[string]handler{
		"negative":           pushesBack(errUnavailable, "-1"),
		"junk":               pushesBack(errUnavailable, "soon"),
		"empty":              pushesBack(errUnavailable, ""),
		"repeated":           pushesBack(errUnavailable, "1", "2"),
		"an hour":            pushesBack(errUnavailable, "3600000"),
		"the largest":        pushesBack(errUnavailable, "9223372036854775807"),
		"an overflow":        pushesBack(errUnavailable, "99999999999999999999"),
		"over RetryInfo":     pushesBack(withRetryInfo(codes.Unavailable, 0), "-1"),
		"negative RetryInfo": fails(withRetryInfo(codes.Unavailable, -time.Second)),
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r, began := newRig(t, with(idempotent), h), time.Now()
			hasCode(t, r.call(t.Context()), codes.Unavailable)
			testkit.Equal(t, "wait", time.Since(began), 0)
			r.ran(t, 1)
		})
	}
}

func TestPushbackBesideAReplyThatCannotBeReadIsIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{}, func(ss grpc.ServerStream, run int) error {
			return pushesBack(ss.SendMsg(&pb.Payload{Body: make([]byte, 100)}), "1")(ss, run)
		})
		codec := grpc.ForceCodecV2(unreadable{encoding.GetCodecV2("proto")})
		hasCode(t, r.call(t.Context(), codec), codes.Internal)
		r.ran(t, 1)
	})
}

// unreadable fails on a reply, once its trailer has had time to come.
type unreadable struct{ encoding.CodecV2 }

func (unreadable) Unmarshal(mem.BufferSlice, any) error {
	time.Sleep(time.Millisecond)
	return testkit.ErrDown
}

func TestPushbackCoversOnlyTheNextAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{}, inTurn(pushesBack(errUnavailable, "1"), fails(errUnavailable)))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 2)
	})
}

func TestPushbackCountsOnlyWithAFailuresCode(t *testing.T) {
	for code, want := range map[codes.Code]string{codes.Unavailable: "failure", codes.ResourceExhausted: "nothing", codes.Aborted: "nothing"} {
		testkit.Virtually(t, code.String(), func(t *testing.T) {
			testkit.Equal(t, "counts as", countsAs(t, nil, fails(withRetryInfo(code, 0))), want)
		})
	}
}
