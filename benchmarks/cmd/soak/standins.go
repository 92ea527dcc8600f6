package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"

	resp "github.com/alicebob/miniredis/v2/server"
)

// standIns are servers that keep nothing but how often each write has run.
type standIns struct {
	runs     []atomic.Int32 // by the write's number
	sqlConns atomic.Int64
	http     *httptest.Server
	redis    *resp.Server
}

// A fate is what a server does with a request.
type fate int

const (
	answered fate = iota
	declined      // and not run
	replyLost
)

// noWrite is the number of a read.
const noWrite = -1

func (s *standIns) serve(target string, write int64) fate {
	roll := rand.IntN(100)
	if roll < 3 || down(target) {
		return declined
	}
	if write != noWrite {
		s.runs[write].Add(1)
	}
	if roll < 6 {
		return replyLost
	}
	return answered
}

func startStandIns(mostWrites int) (s *standIns, err error) {
	s = &standIns{runs: make([]atomic.Int32, mostWrites)}
	if s.redis, err = resp.NewServer("127.0.0.1:0"); err != nil {
		return nil, err
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serveHTTP))
	return s, errors.Join(s.redis.Register("GET", s.serveRedis), s.redis.Register("INCR", s.serveRedis))
}

func (s *standIns) close() {
	s.http.Close()
	s.redis.Close()
}

func (s *standIns) serveHTTP(w http.ResponseWriter, r *http.Request) {
	write := int64(noWrite)
	if r.Method == http.MethodPost {
		if _, err := fmt.Fscan(r.Body, &write); err != nil {
			panic(http.ErrAbortHandler)
		}
	}
	switch s.serve(strings.Split(r.URL.Path, "/")[1], write) {
	case declined:
		w.WriteHeader(http.StatusServiceUnavailable)
	case replyLost:
		panic(http.ErrAbortHandler)
	case answered:
		fmt.Fprint(w, "done")
	}
}

func (s *standIns) serveRedis(client *resp.Peer, _ string, args []string) {
	write, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		write = noWrite
	}
	switch s.serve("", write) {
	case declined:
		client.WriteError("LOADING Redis is loading the dataset in memory")
	case replyLost:
		client.Close()
	case answered:
		client.WriteInt(1)
	}
}
