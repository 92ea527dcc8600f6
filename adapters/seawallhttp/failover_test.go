package seawallhttp_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// A replica is a real server that, unless told otherwise, answers with its name
// and what it was sent.
type replica struct {
	*httptest.Server
	hits    atomic.Int32
	instead atomic.Pointer[http.HandlerFunc]
}

func newReplica(t *testing.T, name string) *replica {
	r := new(replica)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.hits.Add(1); r.instead.Load() != nil && req.URL.Path != "/moved" {
			(*r.instead.Load())(w, req)
			return
		}
		body, _ := io.ReadAll(req.Body)
		_, password, _ := req.BasicAuth()
		host := strings.TrimPrefix(req.Host, r.Listener.Addr().String())
		fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprintln(name, req.RequestURI, host, password, string(body))), " "))
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *replica) does(h http.HandlerFunc) { r.instead.Store(&h) }

func (r *replica) withUser(user string) string {
	return strings.Replace(r.URL, "//", "//"+user+"@", 1)
}

// refusing returns a transport that cannot connect to dead, as if it had stopped.
// Closing it would free its port for another program.
func refusing(t *testing.T, dead *replica) http.RoundTripper {
	base := &http.Transport{MaxIdleConnsPerHost: 10, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if dead != nil && address == dead.Listener.Addr().String() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	t.Cleanup(base.CloseIdleConnections)
	return base
}

type failoverClient struct {
	*http.Client
	t      *testing.T
	policy *failover.Failover
}

func clientOver(t *testing.T, base http.RoundTripper, c failover.Config, more ...pipeline.Policy) failoverClient {
	policy := failover.New(c)
	b := policies.Extend("standard").Retry(retry.Config{Delay: time.Millisecond}).Builder("replicas").Use(policy).Use(more...)
	return failoverClient{&http.Client{Transport: seawallhttp.NewTransport(testkit.Build(t, b), base)}, t, policy}
}

func inOrder(targets ...string) failover.Config { return failover.Config{Targets: targets} }

// ask returns the response's body, after its status unless that is 200.
func (c failoverClient) ask(method, url, body string, adjust ...func(*http.Request)) string {
	req, _ := http.NewRequestWithContext(c.t.Context(), method, url, strings.NewReader(body))
	for _, f := range adjust {
		f(req)
	}
	before := fmt.Sprint(req.URL, req.Host, req.Header)
	resp, err := c.Do(req)
	if err != nil {
		return "error"
	}
	defer resp.Body.Close()
	if after := fmt.Sprint(req.URL, req.Host, req.Header); after != before {
		c.t.Errorf("the caller's request changed from %s to %s", before, after)
	}
	text, _ := io.ReadAll(resp.Body)
	return strings.TrimPrefix(fmt.Sprint(resp.StatusCode, " ", string(text)), "200 ")
}

func TestAllIsServedWithTheFirstOfThreeHostsDown(t *testing.T) {
	for _, spread := range []bool{false, true} {
		a, b, c := newReplica(t, "a"), newReplica(t, "b"), newReplica(t, "c")
		client := clientOver(t, refusing(t, a), failover.Config{Targets: []string{a.URL, b.URL, c.URL}, Spread: spread})
		var callers sync.WaitGroup
		for _, method := range []string{"GET", "GET", "GET", "POST"} {
			callers.Go(func() {
				for range 250 {
					if got := client.ask(method, a.URL+"/x", ""); !strings.HasSuffix(got, " /x") {
						t.Errorf("%s: got %q", method, got)
					}
				}
			})
		}
		callers.Wait()
		testkit.Equal(t, "requests that arrived", b.hits.Load()+c.hits.Load(), 1000)
		testkit.Equal(t, "the first", client.policy.Snapshot()[0].State, failover.SetAside)
	}
}

func TestOnlyARequestForATargetIsRouted(t *testing.T) {
	a, b, other := newReplica(t, "a"), newReplica(t, "b"), newReplica(t, "other")
	a.does(answer(503, "down"))
	for url, want := range map[string]string{
		a.URL + "/v1/a%2Fb?q=1+2": "b /api/a%2Fb?q=1+2",
		a.URL + "/v1":             "b /api",
		a.URL + "/v1/":            "b /api/",
		b.URL + "/api/x":          "b /api/x",
		a.URL + "/v10":            "503 down",
		b.URL + "/x":              "b /x",
		other.URL + "/v1/x":       "other /v1/x",
	} {
		testkit.Equal(t, url, clientOver(t, refusing(t, nil), inOrder(a.URL+"/v1/", b.URL+"/api")).ask("GET", url, ""), want)
	}

	client := clientOver(t, refusing(t, nil), inOrder(a.URL, b.URL))
	testkit.Equal(t, "a Host of the caller's", client.ask("GET", a.URL, "", func(r *http.Request) { r.Host = "shop.example" }), "b / shop.example")

	other.does(answer(500, "no"))
	client = clientOver(t, refusing(t, nil), inOrder(b.URL, a.URL))
	for range 4 {
		client.ask("POST", other.URL, "")
	}
	testkit.Equal(t, "after another host's failures", client.policy.Snapshot()[0], failover.Status{Name: b.URL})
}

func TestAWriteMovesOnlyIfItNeverLeft(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	post := func(base http.RoundTripper, first string) string {
		return clientOver(t, base, inOrder(first, b.URL)).ask("POST", b.URL, "pay")
	}
	for want, fault := range map[string]http.HandlerFunc{"503 down": answer(503, "down"), "error": hangUp} {
		a.does(fault)
		testkit.Equal(t, "a write that left", post(refusing(t, nil), a.URL), want)
	}
	testkit.Equal(t, "requests at b", b.hits.Load(), 0)
	testkit.Equal(t, "with no connection", post(refusing(t, a), a.URL), "b / pay")
	testkit.Equal(t, "with a target that is no URL", post(refusing(t, nil), "eu.example"), "b / pay")

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	testkit.Equal(t, "with a bad certificate", post(refusing(t, nil), untrusted.URL), "b / pay")
}

func TestAKeyedWriteStaysWhereItMayHaveRun(t *testing.T) {
	keyed := func(r *http.Request) { r.Header.Set("Idempotency-Key", "7") }
	a, b := newReplica(t, "a"), newReplica(t, "b")
	post := func(base http.RoundTripper, more ...pipeline.Policy) string {
		return clientOver(t, base, inOrder(a.URL, b.URL), more...).ask("POST", a.URL, "pay", keyed)
	}
	for want, fault := range map[string]http.HandlerFunc{"503 down": answer(503, "down"), "error": hangUp} {
		a.does(fault)
		testkit.Equal(t, "after it left", post(refusing(t, nil)), want)
	}
	testkit.Equal(t, "attempts at a", a.hits.Load(), 6)
	a.does(answer(503, "later", "Retry-After", "3600"))
	testkit.Equal(t, "when asked to wait", post(refusing(t, nil)), "503 later")
	a.does(after(30*time.Millisecond, answer(200, "slow")))
	testkit.Equal(t, "under a hedge", post(refusing(t, nil), hedge.New(hedge.Config{Delay: time.Millisecond})), "slow")
	testkit.Equal(t, "attempts at a, and at b", [2]int32{a.hits.Load(), b.hits.Load()}, [2]int32{8, 0})

	testkit.Equal(t, "with no connection", post(refusing(t, a)), "b / pay")
	a.does(answer(429, ""))
	testkit.Equal(t, "after a 429", post(refusing(t, nil)), "b / pay")

	a.does(answer(503, "down"))
	p := testkit.Build(t, policies.Standard("replicas").Use(failover.New(inOrder(a.URL, b.URL))))
	sharing := failoverClient{Client: &http.Client{Transport: seawallhttp.NewTransport(p, refusing(t, nil), seawallhttp.WithSharedIdempotencyKeys())}, t: t}
	testkit.Equal(t, "with shared keys", sharing.ask("POST", a.URL, "pay", keyed), "b / pay")
}

func TestAKeyedWriteStaysThroughAReload(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	client := clientOver(t, refusing(t, nil), inOrder(a.URL, b.URL))
	a.does(func(w http.ResponseWriter, _ *http.Request) {
		client.policy.Reconfigure(failover.New(inOrder(b.URL)))
		w.WriteHeader(http.StatusBadGateway)
	})
	client.ask("POST", b.URL, "pay", func(r *http.Request) { r.Header.Set("Idempotency-Key", "7") })
	testkit.Equal(t, "attempts at a, and at b", [2]int32{a.hits.Load(), b.hits.Load()}, [2]int32{3, 0})
	testkit.Equal(t, "in flight at b", client.policy.Snapshot()[0].InFlight, 0)
}

func TestWritesLeaveATargetThatIsOutOfQuota(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	a.does(answer(429, ""))
	client := clientOver(t, refusing(t, nil), inOrder(a.URL, b.URL))
	for range 14 {
		client.ask("POST", a.URL, "pay")
	}
	testkit.Equal(t, "requests at a, and at b", [2]int32{a.hits.Load(), b.hits.Load()}, [2]int32{4, 10})
}

func TestATargetsCredentialsStayUnderItsPath(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	client := clientOver(t, refusing(t, nil), inOrder(b.withUser("app:of-b")+"/api?key=of-b", a.URL+"/v1", a.URL+"/"))
	for path, want := range map[string]string{
		"/v1/x/../y":     "b /api/x/../y?key=of-b of-b",
		"/v1/..y":        "b /api/..y?key=of-b of-b",
		"/../admin":      "a /../admin",
		"/%2e%2e/admin":  "a /%2e%2e/admin",
		"/v1/x/../../..": "a /v1/x/../../..",
	} {
		testkit.Equal(t, path, client.ask("GET", a.URL+path, ""), want)
	}
	b.does(answer(302, "", "Location", "/moved"))
	testkit.Equal(t, "the redirect of a request that was not routed", client.ask("GET", b.URL+"/public", ""), "b /moved")

	b.does(answer(302, "", "Location", "http://%zz"))
	if resp, err := client.Get(a.URL + "/v1/x"); err == nil {
		_ = resp.Body.Close()
		t.Error("a broken redirect was no error")
	} else if strings.Contains(err.Error(), "of-b") {
		t.Errorf("the error has a credential: %v", err)
	}
}

func TestEachTargetGetsOnlyItsOwnCredentials(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	first := a.withUser("app:of-a") + "?key=of-a"
	get := func(dead *replica, second, url string) string {
		return clientOver(t, refusing(t, dead), inOrder(first, second)).ask("GET", url, "")
	}
	whole := a.withUser("app:of-a") + "/x?key=of-a&q=1"
	testkit.Equal(t, "added", get(nil, b.URL, a.URL+"/x?q=1"), "a /x?q=1&key=of-a of-a")
	testkit.Equal(t, "left behind", get(a, b.URL, whole), "b /x?q=1")
	testkit.Equal(t, "swapped", get(a, b.withUser("app:of-b")+"?token=of-b", whole), "b /x?q=1&token=of-b of-b")

	b.does(answer(302, "", "Location", "/moved"))
	testkit.Equal(t, "left behind, after a redirect", get(a, b.URL, whole), "b /moved")
	testkit.Equal(t, "swapped, after a redirect", get(a, b.withUser("app:of-b"), whole), "b /moved of-b")
}

func TestARefererTakesNoKeyToAnotherHost(t *testing.T) {
	a, b, other := newReplica(t, "a"), newReplica(t, "b"), newReplica(t, "other")
	other.does(func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, "from ", req.Referer()) })
	for _, location := range []string{"/next", b.URL + "/next", other.URL} {
		b.does(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/next" {
				(*other.instead.Load())(w, req)
			} else {
				http.Redirect(w, req, location, http.StatusFound)
			}
		})
		client := clientOver(t, refusing(t, a), inOrder(a.URL+"?key=of-a", b.URL))
		testkit.Equal(t, location, client.ask("GET", a.URL+"/x?key=of-a", ""), "from ")
		testkit.Equal(t, location+", addressed to b", client.ask("GET", b.URL+"/x", ""), "from "+b.URL+"/x")
	}
}

func TestARedirectGoesWhereItWasAddressed(t *testing.T) {
	a, b, other := newReplica(t, "a"), newReplica(t, "b"), newReplica(t, "other")
	a.does(answer(503, "down"))
	for location, want := range map[string]string{
		"/moved":             "b /moved of-b",
		"../moved":           "b /moved of-b",
		b.URL + "/moved":     "b /moved of-b",
		a.URL + "/moved":     "a /moved",
		other.URL + "/moved": "other /moved",
	} {
		b.does(answer(307, "", "Location", location))
		testkit.Equal(t, location, clientOver(t, refusing(t, nil), inOrder(a.URL, b.withUser("app:of-b"))).ask("GET", a.URL+"/x/y", ""), want)
	}
}

func TestAHedgeGoesToAnotherHost(t *testing.T) {
	a, b := newReplica(t, "a"), newReplica(t, "b")
	a.does(hang)
	client := clientOver(t, refusing(t, nil), inOrder(a.URL, b.URL), hedge.New(hedge.Config{Delay: 50 * time.Millisecond}))
	testkit.Equal(t, "the answer", client.ask("PUT", a.URL+"/x", "body"), "b /x body")
}

func TestAProbeIsLeftToARead(t *testing.T) {
	testkit.Virtually(t, "while some come", func(t *testing.T) {
		var lostWrites, probes int
		client := clientOver(t, roundTripper(func(req *http.Request) (*http.Response, error) {
			if seawallhttp.Host(req) == "a.example" {
				probes++
				return &http.Response{StatusCode: http.StatusInternalServerError}, nil
			}
			return &http.Response{StatusCode: http.StatusOK}, nil
		}), inOrder("http://a.example", "http://b.example"))
		for i := range 2000 {
			if i < 4 || i%20 == 0 {
				client.ask("GET", "http://A.example:80", "")
			} else if client.ask("POST", "http://a.example", "") != "" {
				lostWrites++
			}
			time.Sleep(50 * time.Millisecond)
		}
		if lostWrites > 0 || probes < 10 {
			t.Errorf("%d writes were lost, and a had %d attempts", lostWrites, probes)
		}
	})
}
