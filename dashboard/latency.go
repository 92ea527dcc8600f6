package dashboard

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/histogram"
)

// The middle of a bucket is within 7% of all that is in it.
const scale = histogram.Coarse

type distribution struct {
	quarter           int
	count             int
	shortest, longest time.Duration
	buckets           [histogram.CoarseBuckets]uint32
}

// latencies has a histogram for each of the last four quarters of a minute.
type latencies [4]distribution

func quarterOf(step int) int { return step / (recentSteps / len(latencies{})) }

func (l *latencies) add(step int, d time.Duration) {
	quarter := quarterOf(step)
	h := &l[quarter%len(l)]
	if h.count == 0 || h.quarter != quarter {
		*h = distribution{quarter: quarter, shortest: d}
	}
	h.count++
	h.buckets[scale.Bucket(d)]++
	h.shortest, h.longest = min(h.shortest, d), max(h.longest, d)
}

// recent returns the quantiles of the last minute, or nil if it had no calls.
func (l *latencies) recent(step int) *latency {
	all := distribution{shortest: math.MaxInt64}
	for i := range l {
		if h := &l[i]; h.count > 0 && quarterOf(step)-h.quarter < len(l) {
			all.count += h.count
			all.shortest, all.longest = min(all.shortest, h.shortest), max(all.longest, h.longest)
			for b := scale.Bucket(h.shortest); b <= scale.Bucket(h.longest); b++ {
				all.buckets[b] += h.buckets[b]
			}
		}
	}
	if all.count == 0 {
		return nil
	}
	return &latency{P50: all.quantile(0.5).Seconds(), P90: all.quantile(0.9).Seconds(), P99: all.quantile(0.99).Seconds()}
}

func (h *distribution) quantile(q float64) time.Duration {
	tail := uint32(h.count - int(math.Ceil(q*float64(h.count))))
	return min(max(scale.Middle(histogram.Quantile(h.buckets[:], tail)), h.shortest), h.longest)
}
