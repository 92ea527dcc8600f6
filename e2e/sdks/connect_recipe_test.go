package sdks_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/timeout"
)

func connectClient(p *pipeline.Pipeline, reads ...string) connect.HTTPClient {
	isRead := func(r *http.Request) bool { return seawallhttp.Idempotent(r) || slices.Contains(reads, r.URL.Path) }
	return &http.Client{Transport: seawallhttp.NewTransport(p, nil, seawallhttp.WithIdempotent(isRead))}
}

type text = wrapperspb.StringValue

// echo starts a server whose first call is first's, and returns its procedure's
// URL and its count of calls.
func echo(t *testing.T, first func(context.Context) error) (string, *atomic.Int32) {
	calls := new(atomic.Int32)
	server := httptest.NewServer(connect.NewUnaryHandler(procedure,
		func(ctx context.Context, req *connect.Request[text]) (*connect.Response[text], error) {
			if calls.Add(1) == 1 {
				return nil, first(ctx)
			}
			return connect.NewResponse(req.Msg), nil
		}))
	t.Cleanup(server.Close)
	return server.URL + procedure, calls
}

var message = strings.Repeat("stock ", 50_000)

func callEcho(t *testing.T, client connect.HTTPClient, url string, protocol connect.ClientOption) error {
	resp, err := connect.NewClient[text, text](client, url, protocol).CallUnary(t.Context(), connect.NewRequest(wrapperspb.String(message)))
	if err == nil && resp.Msg.GetValue() != message {
		t.Error("the message was changed")
	}
	return err
}

func TestConnectResendsAReadThatTheBareClientLosesAndNeverAWrite(t *testing.T) {
	for name, fault := range map[string]func(context.Context) error{
		"unavailable": func(context.Context) error { return connect.NewError(connect.CodeUnavailable, errors.New("why")) },
		"hang-up":     func(context.Context) error { panic(http.ErrAbortHandler) },
	} {
		for _, protocol := range []string{"Connect", "gRPC-Web"} {
			for _, c := range []struct {
				client connect.HTTPClient
				calls  int32
			}{{http.DefaultClient, 1}, {connectClient(standard(t)), 1}, {connectClient(standard(t), procedure), 2}} {
				url, calls := echo(t, fault)
				err := callEcho(t, c.client, url, connectProtocols[protocol])
				testkit.Equal(t, fmt.Sprint(name, " over ", protocol, ": calls"), calls.Load(), c.calls)
				testkit.Equal(t, fmt.Sprint(name, " over ", protocol, ": served"), err == nil, c.calls == 2)
			}
		}
	}
}

func TestEachOfConnectsHedgedAttemptsHasTheWholeMessage(t *testing.T) {
	url, _ := echo(t, testkit.Hang)
	p := testkit.Build(t, policies.Standard("sdk").Use(hedge.New(hedge.Config{Delay: time.Nanosecond})))
	testkit.Is(t, callEcho(t, connectClient(p, procedure), url, connect.WithClientOptions()))
}

func TestAStalledConnectStreamFailsAtTheIdleTimeout(t *testing.T) {
	for name, protocol := range connectProtocols {
		url, client, _ := guarded(t, connect.NewServerStreamHandler(procedure,
			func(ctx context.Context, _ *connect.Request[empty], stream *connect.ServerStream[empty]) error {
				return errors.Join(stream.Send(nil), testkit.Hang(ctx))
			}), timeout.Idle(20*time.Millisecond))
		stream, err := connect.NewClient[empty, empty](client, url+procedure, protocol).CallServerStream(t.Context(), connect.NewRequest(new(empty)))
		testkit.Is(t, err)
		testkit.Equal(t, name+": a message", stream.Receive(), false)
		testkit.Equal(t, name+": code", connect.CodeOf(stream.Err()), connect.CodeDeadlineExceeded)
		_ = stream.Close()
	}
}
