package seawallhttp_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// filler is an endless body that takes no time to make.
type filler struct{}

func (filler) Read(p []byte) (int, error) { return len(p), nil }

// slowSource gives n bytes, each after a gap.
type slowSource struct {
	n   int
	gap time.Duration
}

func (s *slowSource) Read(p []byte) (int, error) {
	if s.n == 0 {
		return 0, io.EOF
	}
	s.n--
	time.Sleep(s.gap)
	return copy(p, "."), nil
}

// countSlowly answers with the size of the request, read a piece at a time.
func countSlowly(t *testing.T, piece int64, gap time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, readSlowly(t, req.Body, piece, gap)) }
}

func TestAHugeOneShotUploadFlowsPastTheTimeoutsInConstantMemory(t *testing.T) {
	const size = 200 << 20
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(2 * time.Second))
		before := testkit.Heap()
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			most := readSlowly(t, io.LimitReader(req.Body, size*9/10), 1<<20, 400*time.Millisecond)
			if grown := testkit.Heap() - before; grown > size/20 {
				t.Errorf("the heap had grown by %d MB near the end", grown>>20)
			}
			fmt.Fprint(w, most+readSlowly(t, req.Body, size, 0))
		}
		got := r.expect(r.request(http.MethodPost, io.LimitReader(filler{}, size)), 200, strconv.Itoa(size))
		testkit.Equal(t, "it took a minute", got.took >= time.Minute, true)
		r.settled(1, breaker.Closed)
	})
}

func TestALargeReplayableUploadFlowsPastTheTimeouts(t *testing.T) {
	const size = 16 << 20
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(answer(503, ""), countSlowly(t, 1<<20, 300*time.Millisecond))
		r.expect(r.request(http.MethodPut, bytes.NewReader(make([]byte, size))), 200, strconv.Itoa(size))
		r.settled(2, breaker.Closed)
	})
}

func TestAnUploadThatNetHTTPReplaysFlowsPastTheTimeoutsToo(t *testing.T) {
	const size = 16 << 20
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.script(ok, hangUp, countSlowly(t, 1<<20, 300*time.Millisecond))
		r.expect(r.get(), 200, "ok")
		req := r.request(http.MethodPost, bytes.NewReader(make([]byte, size)))
		req.Header.Set("Idempotency-Key", "k")
		r.expect(req, 200, strconv.Itoa(size))
		testkit.Equal(t, "attempts in both calls", r.attempts(), 2)
	})
}

func TestASlowSourceIsNotBlamedOnTheServer(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(2*time.Second), breaker.New(breaker.Config{SlowCall: time.Second, WindowCalls: 1}))
		r.handler = countSlowly(t, 1, 0)
		r.expect(r.request(http.MethodPost, &slowSource{5, time.Minute}), 200, "5")
		r.settled(1, breaker.Closed)
	})
}

func TestASlowAnswerToAnUploadIsASlowCall(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(breaker.New(breaker.Config{SlowCall: 500 * time.Millisecond, WindowCalls: 1}))
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			ok(w, req)
			time.Sleep(600 * time.Millisecond)
		}
		r.expect(r.request(http.MethodPost, &slowSource{1, 0}), 200, "ok")
		r.settled(1, breaker.Open)
	})
}

func TestABlockedWriteTimesOut(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = func(http.ResponseWriter, *http.Request) { time.Sleep(time.Hour) }
		got := r.do(r.request(http.MethodPost, filler{}))
		testkit.Is(t, got.err, timeout.ErrExceeded)
		testkit.Equal(t, "time", got.took, time.Second)
		r.settled(1, breaker.Open)
	})
}

func TestTheWaitForHeadersCountsFromTheEndOfTheUpload(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = hang
		got := r.do(r.request(http.MethodPost, &slowSource{2, time.Minute}))
		testkit.Is(t, got.err, timeout.ErrExceeded)
		testkit.Equal(t, "time", got.took, 2*time.Minute+time.Second)
	})
}

func TestTheCallersContextCutsAFlowingUpload(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = hang
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := r.do(r.request(http.MethodPost, &slowSource{1e6, 700 * time.Millisecond}).WithContext(ctx)).err
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.IsNot(t, err, timeout.ErrExceeded)
		r.settled(1, breaker.Closed)
	})
}

func TestBothBodiesCanFlowAtOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			for err := error(nil); err == nil; {
				flush(w)
				_, err = io.CopyN(w, req.Body, 1)
			}
		}
		// The reader waits for the source, and then the source is ahead of the reader.
		r.expect(r.request(http.MethodPost, &slowSource{3, time.Minute}), 200, "...")
		resp := r.open(r.request(http.MethodPost, &slowSource{3, time.Millisecond}))
		testkit.Equal(t, "bytes", readSlowly(t, resp.Body, 1, time.Minute), 3)
		r.settled(2, breaker.Closed)
	})
}

func TestARefusedRequestsBodyIsClosedUnread(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		r.breaker().ForceOpen()
		for ctx, want := range map[context.Context]error{t.Context(): pipeline.ErrRejected, ended: context.Canceled} {
			body := &spy{Reader: strings.NewReader("pay")}
			testkit.Is(t, r.do(r.request(http.MethodPost, body).WithContext(ctx)).err, want)
			testkit.Equal(t, "reads", body.reads.Load(), 0)
			testkit.Equal(t, "closes", body.closes.Load(), 1)
		}
	})
}
