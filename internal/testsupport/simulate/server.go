// Package simulate has a model of a server, and traffic to send it, for use
// under testing/synctest.
package simulate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// A Service draws the time that one request's work takes.
type Service func(*rand.Rand) time.Duration

// LogNormal is work with a given mean, whose logarithm has deviation sigma.
func LogNormal(mean time.Duration, sigma float64) Service {
	return func(r *rand.Rand) time.Duration {
		return time.Duration(float64(mean) * math.Exp(sigma*r.NormFloat64()-sigma*sigma/2))
	}
}

// A Server has workers and, before them, an unbounded queue, first in, first
// out. Like most real ones, it does the work even if the caller has left.
type Server struct {
	mu      sync.Mutex
	random  *rand.Rand
	service Service
	freeAt  []time.Time // for each worker, soonest first
}

// NewServer returns an idle server.
func NewServer(seed uint64, workers int, service Service) *Server {
	s := &Server{random: rand.New(rand.NewPCG(seed, 1))}
	s.Change(workers, service)
	return s
}

// Change applies to requests that arrive from now on.
func (s *Server) Change(workers int, service Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.service = service
	s.freeAt = slices.Concat(make([]time.Time, max(workers-len(s.freeAt), 0)), s.freeAt[max(len(s.freeAt)-workers, 0):])
}

// Backlog returns how long a request would now wait for a worker.
func (s *Server) Backlog() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(time.Until(s.freeAt[0]), 0)
}

// Serve makes one request.
func (s *Server) Serve(ctx context.Context) error { return Sleep(ctx, s.schedule()) }

func (s *Server) schedule() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	took := max(time.Until(s.freeAt[0]), 0) + s.service(s.random)
	end, others := time.Now().Add(took), s.freeAt[1:]
	at, _ := slices.BinarySearchFunc(others, end, time.Time.Compare)
	copy(s.freeAt, others[:at])
	s.freeAt[at] = end
	return took
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
