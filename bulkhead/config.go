package bulkhead

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

// Config is a bulkhead's settings. A zero field means its default.
type Config struct {
	// MaxConcurrent is the most calls in flight. The default is 1000.
	MaxConcurrent int
	// MaxQueue is the most calls that wait for a slot, first in, first out. By
	// default none do; if only MaxWait is set, as many as MaxConcurrent.
	MaxQueue int
	// MaxWait is the longest that a call waits. By default it has no limit of
	// its own. A call also gives up once half the time to its deadline is spent.
	MaxWait time.Duration

	// Adaptive lowers the limit from MaxConcurrent while calls queue at the
	// dependency, and sheds calls marked with [LowPriority] first. A dependency
	// that is only slow is left alone.
	Adaptive bool
	// MinConcurrent is the floor of an adaptive limit. The default is 1.
	MinConcurrent int
	// InitialConcurrent, if set, is where an adaptive limit starts. It then grows
	// only as it is used, and follows latency at all times.
	InitialConcurrent int
	// Tolerance is the latency that an adaptive limit aims for under overload, as
	// a multiple of the usual latency, from 1.2 to 10. By default it aims for
	// twice the usual, or up to 0.4 s more than the usual if callers have time.
	Tolerance float64
}

const minTolerance, maxTolerance = 1.2, 10

func (c Config) withDefaults() Config {
	c.MaxConcurrent = cmp.Or(c.MaxConcurrent, 1000)
	if c.MaxWait > 0 {
		c.MaxQueue = cmp.Or(c.MaxQueue, c.MaxConcurrent)
	}
	if c.Adaptive && c.InitialConcurrent > 0 {
		c.MinConcurrent = cmp.Or(c.MinConcurrent, min(4, c.InitialConcurrent))
		c.Tolerance = cmp.Or(c.Tolerance, 1.4)
	} else if c.Adaptive {
		c.MinConcurrent = cmp.Or(c.MinConcurrent, 1)
	}
	return c
}

func (c Config) mistakes() []pipeline.Mistake {
	var m check.Mistakes
	check.Count(&m, "MaxConcurrent", c.MaxConcurrent, math.MaxInt32)
	check.Count(&m, "MaxQueue", c.MaxQueue, math.MaxInt32)
	check.NotNegative(&m, "MaxWait", c.MaxWait)
	if c.Adaptive {
		c.checkAdaptive(&m)
	} else {
		check.That(&m, c.MinConcurrent == 0, "MinConcurrent", c.MinConcurrent, "needs Adaptive")
		check.That(&m, c.InitialConcurrent == 0, "InitialConcurrent", c.InitialConcurrent, "needs Adaptive")
		check.That(&m, c.Tolerance == 0, "Tolerance", c.Tolerance, "needs Adaptive")
	}
	return m
}

func (c Config) checkAdaptive(m *check.Mistakes) {
	check.NotNegative(m, "MinConcurrent", c.MinConcurrent)
	check.NotNegative(m, "InitialConcurrent", c.InitialConcurrent)
	if ceiling := c.withDefaults().MaxConcurrent; ceiling > 0 {
		want := fmt.Sprint("must be at most MaxConcurrent, ", ceiling)
		check.That(m, c.MinConcurrent <= ceiling, "MinConcurrent", c.MinConcurrent, want)
		check.That(m, c.InitialConcurrent <= ceiling, "InitialConcurrent", c.InitialConcurrent, want)
	}
	check.That(m, c.InitialConcurrent <= 0 || c.InitialConcurrent >= c.MinConcurrent,
		"InitialConcurrent", c.InitialConcurrent, fmt.Sprint("must be at least MinConcurrent, ", c.MinConcurrent))
	check.That(m, c.Tolerance == 0 || c.Tolerance >= minTolerance && c.Tolerance <= maxTolerance, "Tolerance", c.Tolerance, "must be from 1.2 to 10")
}
