package seawallhttp_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestWhatEachStatusMeans(t *testing.T) {
	// Between two failures, only an answer keeps the circuit closed.
	const answered, uncounted, failed = "answered", "uncounted", "failed"
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			statuses []int
			attempts int32
			meaning  string
		}{
			{[]int{200, 201, 300, 400, 401, 403, 404, 409, 422}, 1, answered},
			{[]int{408, 429}, 3, uncounted},
			{[]int{500, 502, 503, 504, 520, 521, 522, 523, 524, 529}, 3, failed},
			{[]int{501, 505, 507, 525}, 1, failed},
			{[]int{407}, 1, uncounted},
		} {
			for _, status := range c.statuses {
				r.use(breaker.New(breaker.Config{ConsecutiveFailures: 2}))
				r.script(answer(501, ""), answer(status, "why"))
				r.expect(r.get(), 501, "")
				r.expect(r.get(), status, "why")
				testkit.Equal(t, fmt.Sprint("attempts at ", status), r.hits.Load()-1, c.attempts)
				meaning := failed
				if r.breaker().State() == breaker.Closed {
					r.handler = answer(501, "")
					r.do(r.get())
					meaning = map[breaker.State]string{breaker.Closed: answered, breaker.Open: uncounted}[r.breaker().State()]
				}
				testkit.Equal(t, fmt.Sprint("meaning of ", status), meaning, c.meaning)
			}
		}
	})
}

func TestConnectionErrorsAndTimeoutsAreRetried(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(retry.New(retry.Config{MaxAttempts: 4}))
		r.refusals.Store(1)
		r.script(hangUp, hang, ok)
		r.expect(r.get(), 200, "ok")
		r.settled(3, breaker.Closed)
		testkit.Equal(t, "attempts", r.attempts(), 4)
	})
}

func TestATimeoutLooksLikeOne(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = hang
		got := r.do(r.get())
		testkit.Is(t, got.err, timeout.ErrExceeded, context.DeadlineExceeded, retry.ErrExhausted)
		testkit.IsNot(t, got.err, context.Canceled, pipeline.ErrRejected)
		urlErr, _ := errors.AsType[*url.Error](got.err)
		testkit.Equal(t, "Timeout()", urlErr.Timeout(), true)
		testkit.Equal(t, "time", got.took, 3300*time.Millisecond)
		r.settled(3, breaker.Open)
	})
}

func TestTheTotalTimeoutEndsTheRetries(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(1500 * time.Millisecond))
		r.handler = hang
		got := r.do(r.get())
		testkit.Is(t, got.err, timeout.ErrExceeded)
		testkit.Equal(t, "time", got.took, 1500*time.Millisecond)
		r.settled(2, breaker.Open)
	})
}

func TestTheClientsOwnTimeoutIsTheCallers(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler, r.client.Timeout = hang, 10*time.Millisecond
		got := r.do(r.get())
		testkit.Is(t, got.err, context.DeadlineExceeded)
		testkit.IsNot(t, got.err, timeout.ErrExceeded)
		r.settled(1, breaker.Closed)
	})
}

func TestMalformedRequestsAreNeitherRetriedNorCounted(t *testing.T) {
	withBody := func(length int64) func(*http.Request) {
		return func(req *http.Request) {
			req.Method, req.ContentLength = http.MethodPut, length
			req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("data")), nil }
			req.Body, _ = req.GetBody()
		}
	}
	flaws := []struct {
		name, only string
		apply      func(*http.Request)
	}{
		{"no URL", "", func(req *http.Request) { req.URL = nil }},
		{"no Header", "", func(req *http.Request) { req.Header = nil }},
		{"no host", "", func(req *http.Request) { req.URL.Host = "" }},
		{"scheme", "", func(req *http.Request) { req.URL.Scheme = "gopher" }},
		{"method", "", func(req *http.Request) { req.Method = "G T" }},
		{"query", "", func(req *http.Request) { req.URL.RawQuery = "a=\n" }},
		{"header name", "", func(req *http.Request) { req.Header["a b"] = []string{"c"} }},
		{"header value", "", func(req *http.Request) { req.Header.Set("A", "b\r\nc") }},
		{"trailer", "", func(req *http.Request) { req.Trailer = http.Header{"a b": nil} }},
		{"punycode", "", func(req *http.Request) { req.Host = "xn--é.test" }},
		{"long body", "", withBody(2)},
		{"short body", http1, withBody(9)},
		{"missing body", http1, func(req *http.Request) { req.ContentLength = 9 }},
		{"Host", http2, func(req *http.Request) { req.Host = "a b" }},
		{"path", http2, func(req *http.Request) { req.URL.Opaque = "x" }},
		{"Upgrade", http2, func(req *http.Request) { req.Header.Set("Upgrade", "x") }},
		{"Connection", http2, func(req *http.Request) { req.Header.Set("Connection", "x") }},
		{"Transfer-Encoding", http2, func(req *http.Request) { req.Header.Set("Transfer-Encoding", "x") }},
		{"Trailer key", http2, func(req *http.Request) { req.Trailer = http.Header{"Trailer": nil} }},
	}
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = hang
		for _, flaw := range flaws {
			if flaw.only != "" && flaw.only != r.protocol {
				continue
			}
			r.use()
			const requests = 75 // of each flaw: over a thousand in all
			for range requests {
				req := r.get()
				flaw.apply(req)
				_, err := r.client.Transport.RoundTrip(req) //nolint:bodyclose // it fails
				if err == nil || r.breaker().State() != breaker.Closed {
					t.Fatalf("%s: got error %v, and a circuit that is %v", flaw.name, err, r.breaker().State())
				}
			}
			testkit.Equal(t, flaw.name+": attempts", r.attempts(), requests)
		}
	})
}

func TestAPortThatCannotExistIsMalformed(t *testing.T) {
	onLoopback(t, func(t *testing.T, r *rig) {
		r.url = "https://127.0.0.1:99999"
		if _, ok := errors.AsType[*net.AddrError](r.do(r.get()).err); !ok {
			t.Fatal("want an address error")
		}
		testkit.Equal(t, "attempts", r.attempts(), 1)
		r.settled(0, breaker.Closed)
	})
}

func TestAnUploadThatCannotBeReadIsNotTheServersFault(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = hang
		broken := errors.New("bad disk")
		req := r.request(http.MethodPut, nil)
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(broken)), nil }
		req.Body, _ = req.GetBody()
		testkit.Is(t, r.do(req).err, broken)
		testkit.Equal(t, "attempts", r.attempts(), 1)
		testkit.Equal(t, "circuit", r.breaker().State(), breaker.Closed)
	})
}

func TestABadCertificateIsAFailureThatIsNotRetried(t *testing.T) {
	for name, spoil := range map[string]func(*tls.Config){
		"unknown authority": func(c *tls.Config) { c.RootCAs = nil },
		"another name":      func(c *tls.Config) { c.ServerName = "other.test" },
		"expired":           func(c *tls.Config) { c.Time = func() time.Time { return time.Now().AddDate(200, 0, 0) } },
	} {
		t.Run(name, func(t *testing.T) {
			onLoopback(t, func(t *testing.T, r *rig) {
				spoil(r.base.TLSClientConfig)
				if _, ok := errors.AsType[*tls.CertificateVerificationError](r.do(r.get()).err); !ok {
					t.Fatal("want a certificate error")
				}
				testkit.Equal(t, "attempts", r.attempts(), 1)
				r.settled(0, breaker.Open)
			})
		})
	}
}

func TestAServerThatRefusesOurCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(ok)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	r := &rig{t: t, url: server.URL}
	r.base, _ = server.Client().Transport.(*http.Transport)
	r.use(timeout.Attempt(time.Minute))
	// Under TLS 1.3 the alert comes after the handshake, and a reset can overtake it.
	testkit.Eventually(t, "the server's alert", func() bool {
		r.use(timeout.Attempt(time.Minute))
		err := r.do(r.get()).err
		return strings.Contains(err.Error(), "certificate required") && r.attempts() == 1
	})
	r.settled(0, breaker.Open)
}

func TestHTTPSToAPlainServerIsExplainedAndNotRetried(t *testing.T) {
	server := httptest.NewServer(ok)
	defer server.Close()
	r := &rig{t: t, url: strings.Replace(server.URL, "http", "https", 1), base: new(http.Transport)}
	r.use(timeout.Attempt(time.Minute))
	testkit.Is(t, r.do(r.get()).err, http.ErrSchemeMismatch)
	testkit.Equal(t, "attempts", r.attempts(), 1)
}

func TestAUserChangesWhatResponsesAndErrorsMean(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.through(r.base, seawallhttp.WithClassifier(func(resp *http.Response, err error) pipeline.Class {
			switch {
			case errors.Is(err, syscall.ECONNREFUSED):
				return pipeline.ClassIgnored
			case resp.Header.Get("Busy") != "":
				return pipeline.ClassUncounted
			case resp.StatusCode == http.StatusInternalServerError:
				return pipeline.ClassExpected
			}
			return pipeline.ClassDefault
		}))
		r.refusals.Store(1)
		testkit.Is(t, r.do(r.get()).err, syscall.ECONNREFUSED)
		r.script(answer(200, "wait", "Busy", "yes"), answer(503, ""), answer(500, "fault"))
		r.expect(r.get(), 500, "fault")
		r.settled(3, breaker.Closed)
	})
}

func TestABuildersClassifierSeesTheStatus(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.pipeline = testkit.Build(t, usual().Classify(func(err error) pipeline.Class {
			if status, ok := errors.AsType[*seawallhttp.StatusError](err); ok && status.Code == 502 {
				return pipeline.ClassExpected
			}
			return pipeline.ClassDefault
		}))
		r.through(r.base)
		r.handler = answer(502, "as planned")
		r.expect(r.get(), 502, "as planned")
		r.settled(1, breaker.Closed)
	})
}

func TestRetryAfter(t *testing.T) {
	const atOnce, usualBackoff = 0, 100 * time.Millisecond
	inMemory(t, func(t *testing.T, r *rig) {
		in := func(d time.Duration, layout string) func() string {
			return func() string { return strings.Replace(time.Now().UTC().Add(d).Format(layout), "UTC", "GMT", 1) }
		}
		is := func(value string) func() string { return func() string { return value } }
		for _, c := range []struct {
			value func() string
			date  func() string
			wait  time.Duration
		}{
			{value: is("3"), wait: 3 * time.Second},
			{value: is("0"), wait: usualBackoff},
			{value: is("3600"), wait: atOnce},
			{value: is("9223372037"), wait: atOnce},
			{value: is("99999999999999999999999"), wait: atOnce},
			{value: in(4*time.Second, http.TimeFormat), wait: 4 * time.Second},
			{value: in(4*time.Second, time.RFC850), wait: 4 * time.Second},
			{value: in(4*time.Second, time.ANSIC), date: is("junk"), wait: 4 * time.Second},
			{value: in(time.Hour+2*time.Second, http.TimeFormat), date: in(time.Hour, http.TimeFormat), wait: 2 * time.Second},
			{value: in(time.Hour, http.TimeFormat), wait: atOnce},
			{value: is("Fri, 31 Dec 9999 23:59:59 GMT"), wait: atOnce},
			{value: in(-time.Hour, http.TimeFormat), wait: usualBackoff},
			{value: is("-5"), wait: usualBackoff},
			{value: is("1.5"), wait: usualBackoff},
			{value: is("soon"), wait: usualBackoff},
		} {
			r.use()
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			headers := []string{"Retry-After", c.value()}
			if c.date != nil {
				headers = append(headers, "Date", c.date())
			}
			r.script(answer(429, "later", headers...), ok)
			got := r.do(r.get())
			testkit.Equal(t, fmt.Sprint("wait for ", headers), got.took, c.wait)
			testkit.Equal(t, fmt.Sprint("got the 429 for ", headers), got.body == "later", c.wait == atOnce)
		}
	})
}
