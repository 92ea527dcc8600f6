package seawallhttp

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A leakGuard closes an exchange if its holder is collected as garbage. Guards
// are used again, because a clean-up is slow to add and to stop.
type leakGuard struct {
	exchange *atomic.Pointer[exchange]
}

var leakGuards = sync.Pool{New: func() any {
	g := &leakGuard{new(atomic.Pointer[exchange])}
	runtime.AddCleanup(g, func(leaked *atomic.Pointer[exchange]) {
		if x := leaked.Load(); x != nil {
			go x.close()
		}
	}, g.exchange)
	return g
}}

// newLeakGuard returns nil under testing/synctest: a clean-up runs outside the
// bubble, and would crash the test. Only there has the time no monotonic reading.
func newLeakGuard(x *exchange) *leakGuard {
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // Equal would ignore that reading
		return nil
	}
	g, _ := leakGuards.Get().(*leakGuard)
	g.exchange.Store(x)
	return g
}

func (g *leakGuard) release() {
	if g != nil {
		g.exchange.Store(nil)
		leakGuards.Put(g)
	}
}
