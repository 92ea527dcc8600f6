// Package histogram sorts durations into logarithmic buckets, from about a
// microsecond to over an hour, and finds quantiles among them. Callers keep the
// counts, since each ages them in its own way.
package histogram

import (
	"math"
	"time"
)

// A Scale has 1<<Scale buckets for each doubling of a duration.
type Scale uint

// The scales, and how many buckets each has.
const (
	Coarse Scale = 3 // a bucket is at most 12.5% wide
	Fine   Scale = 4 // at most 6.25%

	CoarseBuckets = doublings << Coarse
	FineBuckets   = doublings << Fine
)

// A bucket is the exponent and the leading fraction bits of a float32.
const (
	doublings     = 32
	fractionBits  = 23
	firstExponent = 127 + 10 // 1,024 ns
)

// Bucket returns the bucket of d. The first and the last take all that is out of range.
func (s Scale) Bucket(d time.Duration) int {
	leading := int(math.Float32bits(float32(max(d, 0))) >> (fractionBits - s))
	return min(max(leading-firstExponent<<s, 0), doublings<<s-1)
}

// Upper returns a duration a little longer than any in a bucket.
func (s Scale) Upper(bucket int) time.Duration {
	return time.Duration(math.Float32frombits(uint32(firstExponent<<s+bucket+1) << (fractionBits - s)))
}

// Middle returns the duration in the middle of a bucket.
func (s Scale) Middle(bucket int) time.Duration { return (s.Upper(bucket-1) + s.Upper(bucket)) / 2 }

// Quantile returns the lowest bucket that has no more than tail counted above it.
func Quantile[Count uint32 | float32](counts []Count, tail Count) (bucket int) {
	bucket = len(counts) - 1
	for seen := counts[bucket]; seen <= tail && bucket > 0; seen += counts[bucket] {
		bucket--
	}
	return bucket
}
