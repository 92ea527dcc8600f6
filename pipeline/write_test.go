package pipeline_test

import (
	"bufio"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// cautious is a pipeline that retries as the presets do.
func cautious() *pipeline.Builder {
	return pipeline.New("dep").Use(threeTries(), timeout.Attempt(time.Second)).Idempotent(false)
}

func attemptsOf(t *testing.T, b *pipeline.Builder, fn func(context.Context) error) int {
	t.Helper()
	n := 0
	_ = testkit.Build(t, b).Do(t.Context(), counted(&n, fn))
	return n
}

type driverError struct{ safe bool }

func (driverError) Error() string       { return "driver" }
func (e driverError) SafeToRetry() bool { return e.safe }

func netError(op string, cause error) error {
	return &url.Error{Op: "Post", URL: "http://dep.test", Err: &net.OpError{Op: op, Net: "tcp", Err: cause}}
}

// flattened is err as wrapping with %v leaves it.
func flattened(err error) error { return errors.New("call: " + err.Error()) }

func TestALostAnswerIsRetriedOnlyIfSomeoneSaysThatItIsSafe(t *testing.T) {
	lost := map[string]func(context.Context) error{
		"our timeout":            testkit.Hang,
		"our timeout, disguised": func(ctx context.Context) error { <-ctx.Done(); return errDown },
		"a read timeout":         returning(netError("read", os.ErrDeadlineExceeded)),
		"the client's deadline":  returning(fmt.Errorf("query: %w", context.DeadlineExceeded)),
		"a reset":                returning(netError("read", syscall.ECONNRESET)),
		"a bare reset":           returning(os.NewSyscallError("read", syscall.ECONNRESET)),
		"a broken pipe":          returning(netError("write", syscall.EPIPE)),
		"an early end":           returning(&url.Error{Op: "Post", Err: io.EOF}),
		"half a body":            returning(fmt.Errorf("decode: %w", io.ErrUnexpectedEOF)),
		"a driver's word":        returning(fmt.Errorf("exec: %w", driverError{safe: false})),
		"MySQL's driver":         returning(errors.New("invalid connection")),
		"a reset stream":         returning(errors.New("stream error: stream ID 3; INTERNAL_ERROR; received from peer")),
		"an unknown outcome":     returning(sqlError("08007")),
		"a bad connection":       returning(fmt.Errorf("commit: %w", driver.ErrBadConn)),
		"a flattened reset":      returning(flattened(netError("read", syscall.ECONNRESET))),
		"a flattened timeout":    returning(flattened(netError("read", os.ErrDeadlineExceeded))),
		"uncounted":              returning(pipeline.Uncounted(io.EOF)),
		"after a failed dial":    returning(errors.Join(netError("dial", syscall.ECONNREFUSED), io.EOF)),
	}
	for name, fn := range lost {
		testkit.Virtually(t, name, func(t *testing.T) {
			testkit.Equal(t, "attempts", attemptsOf(t, cautious(), fn), 1)
			testkit.Equal(t, "if idempotent", attemptsOf(t, cautious().Idempotent(true), fn), 3)
			testkit.Equal(t, "if classified", attemptsOf(t, cautious().Classify(func(error) pipeline.Class { return pipeline.ClassFailure }), fn), 3)
			testkit.Equal(t, "if marked", attemptsOf(t, cautious(), func(ctx context.Context) error {
				return fmt.Errorf("wrapped: %w", pipeline.Repeatable(fn(ctx)))
			}), 3)
			testkit.Equal(t, "if marked over NoRetry", attemptsOf(t, cautious(), func(ctx context.Context) error {
				return pipeline.Repeatable(pipeline.NoRetry(fn(ctx)))
			}), 1)
		})
	}
}

func TestAnErrorThatShowsNoLossIsRetried(t *testing.T) {
	for name, fn := range map[string]func(context.Context) error{
		"unmarked":         testkit.Fail,
		"a refused dial":   returning(netError("dial", syscall.ECONNREFUSED)),
		"a dial's timeout": returning(netError("dial", os.ErrDeadlineExceeded)),
		"a dial under our timeout": func(ctx context.Context) error {
			<-ctx.Done()
			return netError("dial", ctx.Err())
		},
		"a flattened dial": returning(flattened(netError("dial", os.ErrDeadlineExceeded))),
		"a look-up":        returning(&net.DNSError{IsTimeout: true}),
		"a driver's word":  returning(driverError{safe: true}),
	} {
		testkit.Virtually(t, name, func(t *testing.T) { testkit.Equal(t, "attempts", attemptsOf(t, cautious(), fn), 3) })
	}
}

func TestAResponseThatIsCutAtAnyByteIsALostAnswer(t *testing.T) {
	const response = "HTTP/1.1 200 OK\r\nTrailer: Sum\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nSum: 12345\r\n\r\n"
	for n := range len(response) {
		resp, err := http.ReadResponse(bufio.NewReader(strings.NewReader(response[:n])), nil)
		if err == nil {
			_, err = io.ReadAll(resp.Body)
			_ = resp.Body.Close()
		}
		if err == nil {
			t.Fatalf("%q was read", response[:n])
		}
		testkit.Virtually(t, strconv.Itoa(n), func(t *testing.T) {
			testkit.Equal(t, err.Error(), attemptsOf(t, cautious(), returning(err)), 1)
			testkit.Equal(t, "flattened", attemptsOf(t, cautious(), returning(flattened(err))), 1)
		})
	}
}

func TestRepeatableDoesNotCoverALostAnswerJoinedToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		both, inner := returning(errors.Join(io.EOF, pipeline.Repeatable(errDown))), build(t)
		testkit.Equal(t, "joined", attemptsOf(t, cautious(), both), 1)
		testkit.Equal(t, "nested", attemptsOf(t, cautious(), func(ctx context.Context) error { return inner.Do(ctx, both) }), 1)
		testkit.Equal(t, "a label", attemptsOf(t, cautious(), returning(errors.Join(errDown, pipeline.Repeatable(io.EOF)))), 3)
	})
}

func writesThen(err error) func(context.Context) error {
	return func(ctx context.Context) error {
		pipeline.BeginWrite(ctx)
		return err
	}
}

func TestAnAttemptThatSentAWriteIsNotRepeated(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		always := func(error) pipeline.Class { return pipeline.ClassFailure }
		for name, b := range map[string]*pipeline.Builder{
			"no timeout": pipeline.New("dep").Use(threeTries()),
			"a timeout":  cautious().Idempotent(true).Classify(always),
			"a racer":    pipeline.New("dep").Use(threeTries(), lonePacer()),
		} {
			p := testkit.Build(t, b)
			attempts := func(fn func(context.Context) error) (n int) {
				testkit.Is(t, d.call(t.Context(), p, counted(&n, fn)), errDown)
				return n
			}
			testkit.Equal(t, name, attempts(writesThen(errDown)), 1)
			testkit.Equal(t, name+", marked", attempts(writesThen(pipeline.Repeatable(errDown))), 3)
			testkit.Equal(t, name+", taken back", attempts(func(ctx context.Context) error {
				w := pipeline.BeginWrite(ctx)
				w.NeverLeft()
				return errDown
			}), 3)
			testkit.Equal(t, name+", one of two taken back twice", attempts(func(ctx context.Context) error {
				pipeline.BeginWrite(ctx)
				w := pipeline.BeginWrite(ctx)
				w.NeverLeft()
				w.NeverLeft()
				return errDown
			}), 1)
		}
	})
}

func TestAWriteReachesEveryEnclosingPipeline(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		middle := build(t, timeout.Attempt(time.Second), lonePacer())
		testkit.Equal(t, "attempts", attemptsOf(t, pipeline.New("outer").Use(threeTries()), func(ctx context.Context) error {
			testkit.Is(t, d.call(ctx, middle, writesThen(nil)))
			return errOther
		}), 1)
	})
}

func TestAnInnerRepeatableDoesNotRepeatAnOuterWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := build(t)
		read := func(ctx context.Context) error { return reads.Do(ctx, returning(pipeline.Repeatable(io.EOF))) }
		testkit.Equal(t, "a read alone", attemptsOf(t, cautious(), read), 3)
		testkit.Equal(t, "a write and a read", attemptsOf(t, cautious(), func(ctx context.Context) error {
			pipeline.BeginWrite(ctx)
			return read(ctx)
		}), 1)
		testkit.Equal(t, "marked again", attemptsOf(t, cautious(), func(ctx context.Context) error {
			pipeline.BeginWrite(ctx)
			return pipeline.Repeatable(read(ctx))
		}), 3)
	})
}

func TestAFallbacksRepeatableDoesNotRepeatTheFunctionsWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := build(t)
		testkit.Equal(t, "attempts", attemptsOf(t, cautious(), func(ctx context.Context) error {
			_, err := pipeline.GetOr(ctx, inner, valued(writesThen(errDown)), func(context.Context, error) (int, error) {
				return 0, pipeline.Repeatable(errOther)
			})
			return err
		}), 1)
	})
}

func TestAWriteThatOutlivesItsAttemptStopsTheRetryAndNoOtherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writeIn := func(ctx context.Context, d time.Duration) {
			time.AfterFunc(d, func() { pipeline.BeginWrite(context.WithoutCancel(ctx)) })
		}
		testkit.Equal(t, "during the wait", attemptsOf(t, cautious(), func(ctx context.Context) error {
			writeIn(ctx, 50*time.Millisecond)
			return errDown
		}), 1)

		attemptsOf(t, cautious(), func(ctx context.Context) error {
			writeIn(ctx, time.Millisecond)
			return nil
		})
		testkit.Equal(t, "a later call", attemptsOf(t, cautious(), testkit.After(10*time.Millisecond, errDown)), 3)
	})
}

func TestAnAttemptThatSentAWriteIsNotHedged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n atomic.Int32
		_, err := pipeline.Race(t.Context(), build(t, threeTries(), newPacer(time.Millisecond, 2)), valued(func(ctx context.Context) error {
			n.Add(1)
			pipeline.BeginWrite(ctx)
			return testkit.After(time.Second, errDown)(ctx)
		}), nil)
		testkit.Is(t, err, errDown)
		testkit.Equal(t, "attempts", n.Load(), 1)
	})
}

func TestAnUpdateRetriesLostAnswersOnlyIfItSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testkit.Build(t, cautious())
		attemptsAfter := func(b *pipeline.Builder) (n int) {
			testkit.Is(t, p.Update(b.Use(threeTries())))
			_ = p.Do(t.Context(), counted(&n, returning(io.EOF)))
			return n
		}
		testkit.Equal(t, "unsaid", attemptsAfter(pipeline.New("dep")), 1)
		testkit.Equal(t, "said", attemptsAfter(pipeline.New("dep").Idempotent(true)), 3)
	})
}
