package cow_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall/internal/cow"
)

func TestEachPairIsMadeOnceUpToTheLimit(t *testing.T) {
	const limit = 20
	var (
		table cow.Table[string]
		made  atomic.Int64
		wg    sync.WaitGroup
	)
	create := func(group, name string) string {
		made.Add(1)
		return group + name
	}
	for range 8 {
		wg.Go(func() {
			for i := range 2 * limit {
				name := strconv.Itoa(i)
				if v, ok := table.Get("g", name, limit, create); ok != (i < limit) || ok && v != "g"+name {
					t.Errorf("pair %d: got %q, %v", i, v, ok)
				}
			}
		})
	}
	wg.Wait()
	if made.Load() != limit || len(table.All()) != limit {
		t.Errorf("made %d values and kept %d, want %d", made.Load(), len(table.All()), limit)
	}
	if v, ok := table.Find("another group", "1"); ok {
		t.Errorf("found %q in a group that has nothing", v)
	}
}
