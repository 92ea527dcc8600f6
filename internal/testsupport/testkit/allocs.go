package testkit

import (
	"math"
	"runtime"
	"testing"
)

// Allocs returns the fewest allocations that f made in many runs. An average
// would not do: under the race detector sync.Pool drops items at random.
func Allocs(f func()) int {
	fewest := math.Inf(1)
	for range 50 {
		fewest = min(fewest, testing.AllocsPerRun(1, f))
	}
	return int(fewest)
}

// Heap returns the bytes that are live, after collecting garbage.
func Heap() int64 {
	runtime.GC()
	runtime.GC() // the second empties sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(min(stats.HeapAlloc, math.MaxInt64))
}
