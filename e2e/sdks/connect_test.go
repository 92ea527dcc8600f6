package sdks_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

const procedure = "/shop.Stock/Get"

type empty = emptypb.Empty

var connectProtocols = map[string]connect.ClientOption{
	"gRPC": connect.WithGRPC(), "gRPC-Web": connect.WithGRPCWeb(), "Connect": connect.WithClientOptions(),
}

func TestConnectsFailuresCountAndItsAnswersDoNot(t *testing.T) {
	for name, protocol := range connectProtocols {
		for code, state := range map[connect.Code]breaker.State{connect.CodeUnavailable: breaker.Open, connect.CodeNotFound: breaker.Closed} {
			t.Run(name+" "+code.String(), func(t *testing.T) {
				url, client, circuit := guarded(t, connect.NewUnaryHandler(procedure,
					func(context.Context, *connect.Request[empty]) (*connect.Response[empty], error) {
						return nil, connect.NewError(code, errors.New("why"))
					}))
				_, err := connect.NewClient[empty, empty](client, url+procedure, protocol).CallUnary(t.Context(), connect.NewRequest(new(empty)))
				testkit.Equal(t, "code", connect.CodeOf(err), code)
				testkit.Equal(t, "circuit", circuit.State(), state)
			})
		}
	}
}

func TestConnectsIdleStreamsAreLeftAlone(t *testing.T) {
	const attemptTimeout = time.Second
	for name, protocol := range connectProtocols {
		url, client, circuit := guarded(t, connect.NewServerStreamHandler(procedure,
			func(_ context.Context, _ *connect.Request[empty], stream *connect.ServerStream[empty]) error {
				headersErr := stream.Send(nil)
				time.Sleep(attemptTimeout * 5 / 4)
				return errors.Join(headersErr, stream.Send(new(empty)))
			}), timeout.Attempt(attemptTimeout))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stream, err := connect.NewClient[empty, empty](client, url+procedure, protocol).CallServerStream(t.Context(), connect.NewRequest(new(empty)))
			testkit.Is(t, err)
			defer stream.Close()
			messages := 0
			for stream.Receive() {
				messages++
			}
			testkit.Is(t, stream.Err())
			testkit.Equal(t, "messages", messages, 1)
			testkit.Equal(t, "circuit", circuit.State(), breaker.Closed)
		})
	}
}
