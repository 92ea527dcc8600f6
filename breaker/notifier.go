package breaker

import (
	"slices"
	"sync"

	"github.com/seawall-go/seawall/internal/panics"
	"github.com/seawall-go/seawall/pipeline"
)

// A notifier delivers changes to callbacks: in order, one at a time, and under
// no lock. A callback may call through the pipeline, so it must never run on a
// goroutine that holds a bulkhead slot.
type notifier struct {
	panics     panics.Logger
	mu         sync.Mutex
	watchers   []*func(Change)
	pending    []func()
	delivering bool
}

func (n *notifier) watch(f func(Change)) (stop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watchers = append(n.watchers, &f)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.watchers = slices.DeleteFunc(n.watchers, func(w *func(Change)) bool { return w == &f })
	}
}

func (n *notifier) queue(c Change, onChange func(Change)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.watchers {
		n.pending = append(n.pending, func() { (*w)(c) })
	}
	if onChange != nil && c.From != c.To {
		n.pending = append(n.pending, func() { onChange(c) })
	}
}

// deliver runs the pending callbacks. If that is already under way, even
// further up this stack, it returns at once.
func (n *notifier) deliver() {
	if f := n.next(false); f != nil {
		n.drain(f)
	}
}

// deliverAfter is deliver once call has freed its slot. A body or stream keeps
// its slot after the call returns, so that takes a goroutine.
func (n *notifier) deliverAfter(call *pipeline.Call) {
	if call.Result().Provisional {
		n.deliverAside()
	} else {
		call.Later(n.deliver)
	}
}

// deliverAside is deliver on a goroutine, if there is anything to deliver.
func (n *notifier) deliverAside() {
	if f := n.next(false); f != nil {
		go n.drain(f)
	}
}

// next takes a callback, and with it the duty to drain the rest.
func (n *notifier) next(draining bool) (f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.delivering && !draining {
		return nil
	}
	if n.delivering = len(n.pending) > 0; n.delivering {
		f, n.pending = n.pending[0], n.pending[1:]
	}
	return f
}

func (n *notifier) drain(f func()) {
	defer func() {
		if f != nil { // it called runtime.Goexit
			go n.drain(func() {})
		}
	}()
	for ; f != nil; f = n.next(true) {
		func() {
			defer n.panics.Recover("breaker callback")
			f()
		}()
	}
}
