// These tests put Toxiproxy between a real client and a real server.
package toxiproxy_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	control "github.com/Shopify/toxiproxy/v2/client"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

type fault struct {
	toxic
	timesOut bool
}

var faults = map[string]fault{
	"latency":    {toxic{"latency", control.Attributes{"latency": 5000}}, true},
	"reset":      {toxic{"reset_peer", control.Attributes{"timeout": 0}}, false},
	"black hole": {toxic{"timeout", control.Attributes{"timeout": 0}}, true},
	"trickle":    {toxic{"slicer", control.Attributes{"average_size": 1, "delay": 200_000}}, true},
	"cut body":   {toxic{"limit_data", control.Attributes{"bytes": len(answer) / 2}}, false},
}

func TestAFaultOpensTheCircuitUntilItIsOver(t *testing.T) {
	overEveryProtocol(t, faults, func(t *testing.T, over protocol, f fault) {
		s := newScene(t, over, time.Second)
		s.inject(t, f.toxic)

		for i := range failuresToOpen {
			if changes := s.changes(); changes != nil {
				t.Fatalf("the circuit changed after %d failures: %v", i, changes)
			}
			if cause := s.call(i%2 == 0); cause == nil || f.timesOut && !errors.Is(cause, timeout.ErrExceeded) {
				t.Fatalf("call %d ended with %v", i+1, cause)
			}
		}
		if s.recorder.Count("breaker.opened") != 1 {
			t.Fatalf("the circuit did not open after %d failures: %v", failuresToOpen, s.recorder.Decisions())
		}

		testkit.Eventually(t, "a call is refused", func() bool { return errors.Is(s.call(true), breaker.ErrOpen) })
		testkit.Eventually(t, "a probe fails", func() bool { return s.call(false) != nil && s.recorder.Count("breaker.opened") > 1 })
		if s.recorder.Count("breaker.closed") > 0 {
			t.Fatalf("the circuit closed during the fault: %v", s.changes())
		}

		s.heal(t, f.toxic)
		testkit.Eventually(t, "the circuit closes", func() bool { return s.call(true) == nil && s.breaker.State() == breaker.Closed })
		if got := strings.Join(s.changes(), " "); !regexp.MustCompile(`^(opened half_opened ){2,}closed$`).MatchString(got) {
			t.Errorf("the circuit went: %s", got)
		}
		s.finish()
	})
}

func TestASlowButFlowingAnswerLeavesTheCircuitClosed(t *testing.T) {
	const attemptTimeout = 4 * time.Second
	overEveryProtocol(t, map[string]toxic{
		"latency": {"latency", control.Attributes{"latency": 100, "jitter": 50}},
		"trickle": {"slicer", control.Attributes{"average_size": 512, "delay": 40_000}},
	}, func(t *testing.T, over protocol, x toxic) {
		s := newScene(t, over, attemptTimeout)
		s.inject(t, x)
		began := time.Now()
		cause := s.call(true)
		switch trickles := x.kind == "slicer"; {
		case trickles && time.Since(began) < attemptTimeout:
			t.Fatal("the answer did not outlast the attempt timeout")
		case trickles && !over.incremental: // a unary call has a deadline
			if !errors.Is(cause, timeout.ErrExceeded) {
				t.Fatalf("got %v, want a timeout", cause)
			}
		case cause != nil:
			t.Fatal(cause)
		}
		if changes := s.changes(); changes != nil {
			t.Errorf("the circuit went: %v", changes)
		}
		s.heal(t, x)
		s.finish()
	})
}
