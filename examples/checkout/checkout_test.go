package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A transcript is what a screen has shown so far.
type transcript struct {
	screen
	text strings.Builder
}

func newTranscript() *transcript {
	t := new(transcript)
	t.w = &t.text
	return t
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func showsInOrder(t *testing.T, text string, patterns ...string) {
	t.Helper()
	rest := text
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("%q is missing, or out of order, in:\n%s", pattern, text)
		}
		rest = rest[at[1]:]
	}
}

func TestStoryShowsTheOutageTheRecoveryAndTheTelemetry(t *testing.T) {
	var exported sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "seawall.") {
			exported.Store(r.URL.Path, true)
		}
	}))
	defer collector.Close()
	exportTo(t, collector.URL)

	out := newTranscript()
	if err := tellStory(t.Context(), &out.screen); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	showsInOrder(t, text,
		"recommendations slows down", "recommendations circuit open", "recommendations circuit half-open", "recommendations circuit closed",
		"placed their order", `[1-9]\d* saw stale`,
		"One trace", `checkout +━`, `├ payments +━`, `recommendations attempt .* timeout`, "◇ timeout.exceeded .*timeout=200ms", "◇ fallback.used",
		"seawall.decisions", `breaker.rejected +- +- +\d+\n`, `fallback.used +- +- +\d+\n`, `retry.retried +\d+ +\d+ +-\n`)
	showsInOrder(t, text, "payments restarts", "payments is not answering", "payments is back")
	if n := strings.Count(text, "payments is back"); n != 1 {
		t.Errorf("payments came back %d times", n)
	}
	if regexp.MustCompile(`(inventory|payments) circuit|\x1b`).MatchString(text) {
		t.Errorf("another circuit moved, or plain output has colour:\n%s", text)
	}
	n := regexp.MustCompile(`(?s)(\d+) of (\d+) customers.*Payments got (\d+)`).FindStringSubmatch(text)
	if n[1] != n[2] || n[1] != n[3] {
		t.Errorf("%s orders, %s customers and %s charges: want all the same", n[1], n[2], n[3])
	}
	for _, path := range []string{"/v1/traces", "/v1/metrics"} {
		if _, ok := exported.Load(path); !ok {
			t.Errorf("nothing was exported to %s", path)
		}
	}
}

// exportTo keeps a test's telemetry from any collector that the environment names.
func exportTo(t *testing.T, endpoint string) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "")
}

func TestInterruptedStoryStillSumsUp(t *testing.T) {
	exportTo(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	out := newTranscript()
	if err := tellStory(ctx, &out.screen); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, out.String(), `0 of \d+ customers`)
}

func eventually(t *testing.T, read func() string, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		text := read()
		if found := wanted.FindString(text); found != "" {
			return found
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q never appeared in:\n%s", pattern, text)
		}
	}
}

func TestServeLetsADependencyBeBrokenAndMended(t *testing.T) {
	exportTo(t, "")
	ctx, stop := context.WithCancel(t.Context())
	out, stopped := newTranscript(), make(chan error)
	go func() { stopped <- serve(ctx, &out.screen, 0) }()
	defer func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	}()
	site := eventually(t, out.String, `http://127\.0\.0\.1:\d+`)

	send := func(method, path string, change func(*http.Request)) string {
		req, err := http.NewRequestWithContext(ctx, method, site+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		if change != nil {
			change(req)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return fmt.Sprintf("%d %s", resp.StatusCode, body)
	}
	get := func(path string) func() string { return func() string { return send(http.MethodGet, path, nil) } }
	post := func(path string) string { return send(http.MethodPost, path, nil) }

	showsInOrder(t, post("/dependencies/payments/failing"), "^200 payments fails")
	showsInOrder(t, get("/dependencies")(), `payments/failing" aria-pressed="true"`)
	eventually(t, get("/metrics"), `seawall_breaker_state\{.*seawall_pipeline="payments",seawall_state="open"\} 1`)
	eventually(t, get("/state.json"), `"state": ?"open"`)
	showsInOrder(t, post("/dependencies/payments/well"), "^200")
	eventually(t, out.String, "payments circuit closed")
	metrics := get("/metrics")()
	showsInOrder(t, metrics, `seawall_call_duration_seconds_bucket\{error_type="503"`, `seawall_decisions_total\{.*seawall_decision="closed"`)
	if strings.Contains(metrics, `seawall_decision="retried",seawall_pipeline="payments"`) {
		t.Error("a payment was retried")
	}

	showsInOrder(t, post("/dependencies/crm/dead"), `^404 no dependency is named "crm"`)
	showsInOrder(t, post("/dependencies/payments/sad"), `^404 no condition is named "sad"`)
	showsInOrder(t, send(http.MethodPost, "/dependencies/payments/dead", func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") }), "^403")
	showsInOrder(t, send(http.MethodGet, "/metrics", func(r *http.Request) { r.Host = "shop.example" }), "^403")
}
