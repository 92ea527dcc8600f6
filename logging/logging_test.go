package logging_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/logging"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

func newLog(level slog.Level) (*slog.Logger, *strings.Builder) {
	out := new(strings.Builder)
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: withoutTime})), out
}

func TestOutageIsThreeLinesHoweverManyCallsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, out := newLog(slog.LevelDebug)
		p := testkit.Build(t, pipeline.New("crm").Use(breaker.New(breaker.Config{})).Observe(logging.New(logger)))
		testkit.Repeat(t.Context(), p, 1020, func(context.Context) error { return errors.New("GET /?token=secret") })
		time.Sleep(time.Minute)
		testkit.Repeat(t.Context(), p, 100, testkit.Succeed)
		testkit.Equal(t, "log", out.String(),
			`level=WARN msg="seawall: breaker opened" pipeline=crm policy=breaker decision=opened reason=failure_rate rate=1 calls=20 wait=5s
level=INFO msg="seawall: breaker half_opened" pipeline=crm policy=breaker decision=half_opened reason=wait_over
level=INFO msg="seawall: breaker closed" pipeline=crm policy=breaker decision=closed reason=probes_succeeded outage=1m0s refused=1000
`)
	})
}

func TestOverrideIsLoggedWithTheKeyAsText(t *testing.T) {
	logger, out := newLog(slog.LevelWarn)
	circuit := breaker.New(breaker.Config{})
	p := testkit.Build(t, pipeline.New("crm").Key("a\nlevel=ERROR").Use(circuit).Observe(logging.New(logger)))
	circuit.ForceOpen()
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
	testkit.Equal(t, "log", out.String(),
		`level=WARN msg="seawall: breaker forced_open" pipeline=crm key="a\nlevel=ERROR" policy=breaker decision=forced_open reason=forced`+"\n")
}

func TestLevelCanBeChosen(t *testing.T) {
	logger, out := newLog(slog.LevelError)
	o := logging.New(logger, logging.WithLevel(func(_, _ string) slog.Level { return slog.LevelError }))
	_ = testkit.Build(t, pipeline.New("crm").Use(breaker.New(breaker.Config{ConsecutiveFailures: 1})).Observe(o)).Do(t.Context(), testkit.Fail)
	testkit.Equal(t, out.String(), strings.HasPrefix(out.String(), `level=ERROR msg="seawall: breaker opened"`), true)
}

func TestUpdateIsLoggedWithTheNewSettings(t *testing.T) {
	logger, out := newLog(slog.LevelDebug)
	p := testkit.Build(t, pipeline.New("crm").Observe(logging.New(logger)))
	testkit.Is(t, p.Update(pipeline.New("crm").Use(timeout.Attempt(time.Second), timeout.Total(time.Minute))))
	testkit.Equal(t, "log", out.String(), `level=DEBUG msg="seawall: settings updated" pipeline=crm timeout.total=1m0s timeout.attempt=1s`+"\n")
	testkit.Is(t, p.Update(pipeline.New("crm").Idempotent(false)))
	testkit.Equal(t, out.String(), strings.HasSuffix(out.String(), "pipeline=crm idempotent=false\n"), true)
}

func TestNilLoggerIsTheDefaultAtTheTime(t *testing.T) {
	p := testkit.Build(t, pipeline.New("crm").Use(breaker.New(breaker.Config{ConsecutiveFailures: 1})).Observe(logging.New(nil)))
	logger, out := newLog(slog.LevelInfo)
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(logger)
	_ = p.Do(t.Context(), testkit.Fail)
	testkit.Equal(t, "lines", strings.Count(out.String(), "\n"), 1)
}

func TestHealthyCallGainsNoAllocation(t *testing.T) {
	p := testkit.Build(t, pipeline.New("crm").Use(bulkhead.New(bulkhead.Config{})).Observe(logging.New(nil)))
	ctx := t.Context()
	testkit.Equal(t, "allocations", testkit.Allocs(func() { _ = p.Do(ctx, testkit.Succeed) }), 0)
}
