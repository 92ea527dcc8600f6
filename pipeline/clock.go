package pipeline

import (
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// now is Clock, but repeats its last reading while the call has done nothing
// that takes time: no wait, no function, no observer.
func (c *Call) now() time.Duration {
	if !c.clockFresh {
		c.clock, c.clockFresh = clock.Now(), true
	}
	return c.clock
}
