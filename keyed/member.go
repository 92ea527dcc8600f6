package keyed

import (
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A member is a pipeline that its group keeps.
type member struct {
	pipeline *pipeline.Pipeline
	asked    atomic.Bool // since the hand last passed

	// The rest is as of when the hand last passed, and needs the group's lock.
	successes, failures int64
	failing             bool
	failedAt            time.Duration
}

// forgottenAfter is how long a key that gets no calls counts as failing.
const forgottenAfter = 10 * time.Minute

// review decides whether m is failing: it has had a failure, and no success
// since that was noticed.
func (m *member) review() {
	successes, failures := m.pipeline.Count(pipeline.Success), m.pipeline.Count(pipeline.Failure)
	switch {
	case failures > m.failures:
		m.failing, m.failedAt = true, clock.Now()
	case m.failing:
		m.failing = successes == m.successes && clock.Now()-m.failedAt < forgottenAfter
	}
	m.successes, m.failures = successes, failures
}
