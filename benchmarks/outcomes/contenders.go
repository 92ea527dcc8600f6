// Package outcomes plays simulated incidents against Seawall and its peers, the
// real libraries, and adds up what each cost.
package outcomes

import (
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A Contender is a library, set up as nearly like policies.Standard as it allows.
type Contender struct {
	// Key is one word, for flags and narrow tables.
	Key, Name string
	// Peer is whether it is another library.
	Peer bool
	New  incident.Contender
}

// The settings of policies.Standard, and of a classic breaker beside it.
const (
	totalTimeout   = 35 * time.Second
	slots          = 1000
	windowCalls    = 50
	attempts       = 3
	delay          = 100 * time.Millisecond
	maxDelay       = 10 * time.Second
	attemptTimeout = 10 * time.Second
	openFor        = 5 * time.Second
)

// The contenders that are not peers.
var (
	Seawall = Contender{"seawall", "seawall", false, incident.Pipeline(func() (*pipeline.Pipeline, error) {
		return policies.Standard("dep").Build()
	})}
	Classic      = Contender{"classic", "seawall, with fixed thresholds", false, incident.Pipeline(classic)}
	TimeoutAlone = Contender{"timeout", "a 10 s timeout alone", false, incident.TimeoutAlone(attemptTimeout)}
)

// Contenders returns them all, Seawall first.
func Contenders() []Contender {
	return []Contender{
		Seawall, Classic, TimeoutAlone,
		{"failsafe", "failsafe-go", true, failsafeSetup{}.contender},
		{"failsafe-out", "failsafe-go, retry outside the breaker", true, failsafeSetup{retryOutside: true}.contender},
		{"failsafe-lim", "failsafe-go, adaptive limiter", true, failsafeSetup{adaptive: true}.contender},
		{"gobreaker", "gobreaker", true, assembled(gobreaking, attempts)},
		{"gobreaker-1", "gobreaker, no retries", true, assembled(gobreaking, 1)},
		{"go-zero", "go-zero", true, assembled(goZeroBreaking, attempts)},
		{"kratos", "kratos", true, assembled(kratosBreaking, attempts)},
	}
}

// classic is what policies.Standard was before it tuned itself.
func classic() (*pipeline.Pipeline, error) {
	return pipeline.New("dep").Use(
		timeout.Total(totalTimeout),
		bulkhead.New(bulkhead.Config{MaxConcurrent: slots}),
		breaker.New(breaker.Config{WindowCalls: windowCalls, Grace: time.Second, OpenFor: openFor}),
		retry.New(retry.Config{MaxAttempts: attempts, Delay: delay, Budget: retry.Budget{Ratio: 0.15, Burst: 20, PerSecond: 1}}),
		timeout.Attempt(attemptTimeout),
	).Build()
}
