package fleettest

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/alicebob/miniredis/v2"
)

// Virtually runs a test in virtual time, with a fleet on a miniredis that is
// reached through pipes.
func Virtually(t *testing.T, test func(*testing.T, *Fleet)) {
	synctest.Test(t, func(t *testing.T) {
		m := miniredis.RunT(t)
		server := m.Server()
		server.Close() // its listener would keep the clock from moving

		var mu sync.Mutex
		stopped := false
		f := New(t, Store{
			Client: At(loopback + ":1"), // never dialled
			Dial: func(context.Context, string, string) (net.Conn, error) {
				mu.Lock()
				defer mu.Unlock()
				if stopped {
					return nil, errors.New("connection refused")
				}
				ours, theirs := net.Pipe()
				server.ServeConn(theirs)
				return ours, nil
			},
			Stop: func() {
				mu.Lock()
				defer mu.Unlock()
				stopped = true
				server.Close()
			},
			Start: func() {
				mu.Lock()
				defer mu.Unlock()
				stopped = false
				m.FlushAll()
			},
		})
		f.Mini = m
		test(t, f)
	})
}
