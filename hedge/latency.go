package hedge

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/histogram"
)

// latency is a histogram of recent calls, in which older ones weigh less.
type latency struct {
	estimate atomic.Int64 // zero until there are enough calls

	mu      sync.Mutex
	weights *[histogram.FineBuckets]float32 // made at the first call
	total   float32
	calls   uint
}

const estimateEvery = 32

func (l *latency) quantile() time.Duration { return time.Duration(l.estimate.Load()) }

func (l *latency) add(d time.Duration, q float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.weights == nil {
		l.weights = new([histogram.FineBuckets]float32)
	}
	l.weights[histogram.Fine.Bucket(d)]++
	l.total++
	if l.calls++; l.calls%estimateEvery == 0 || l.estimate.Load() == 0 {
		l.update(q)
	}
}

func (l *latency) retarget(q float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q == 0 { // nothing more is recorded, so this would go stale
		l.weights, l.total = nil, 0
	}
	l.update(q)
}

func (l *latency) update(q float64) {
	// Sizes go by the weight beyond the quantile: one call to begin, and 25 to
	// 50 to be steady.
	beyond := l.total * float32(1-q)
	if l.total < 20 || beyond < 0.999 {
		l.estimate.Store(0)
		return
	}
	// The top of the bucket, so that a call that takes the usual time is never hedged.
	l.estimate.Store(int64(histogram.Fine.Upper(histogram.Quantile(l.weights[:], beyond))))
	if beyond >= 50 && l.total >= 1000 {
		l.total /= 2
		for i := range l.weights {
			l.weights[i] /= 2
		}
	}
}
