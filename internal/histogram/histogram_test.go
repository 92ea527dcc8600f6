package histogram_test

import (
	"math"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/histogram"
)

func TestABucketIsCloseToAllThatIsInIt(t *testing.T) {
	for scale, width := range map[histogram.Scale]float64{histogram.Coarse: 0.125, histogram.Fine: 0.0625} {
		for d := 2 * time.Microsecond; d < time.Hour; d += d / 97 {
			bucket := scale.Bucket(d)
			upper, middle := float64(scale.Upper(bucket))/float64(d), float64(scale.Middle(bucket))/float64(d)
			if upper <= 1 || upper > 1+width || math.Abs(middle-1) > width/2 {
				t.Fatalf("scale %d, %v: the bucket's top is %.3f times that, and its middle %.3f", scale, d, upper, middle)
			}
		}
	}
}

func TestDurationsOutOfRangeGoInTheEndBuckets(t *testing.T) {
	for d, want := range map[time.Duration]int{math.MinInt64: 0, 0: 0, math.MaxInt64: histogram.FineBuckets - 1} {
		if got := histogram.Fine.Bucket(d); got != want {
			t.Errorf("%v is in bucket %d, want %d", d, got, want)
		}
	}
}

func TestQuantileLeavesTheTailAbove(t *testing.T) {
	counts := []uint32{0, 90, 0, 9, 1, 0}
	for tail, want := range map[uint32]int{0: 4, 1: 3, 9: 3, 10: 1, 99: 1, 100: 0} {
		if got := histogram.Quantile(counts, tail); got != want {
			t.Errorf("with a tail of %d: got bucket %d, want %d", tail, got, want)
		}
	}
}
