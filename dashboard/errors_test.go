package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func wantLastError(t *testing.T, fn func(context.Context) error, want string) {
	t.Helper()
	r := newRegistry(t)
	p, h := register(t, r, "crm"), dashboard.New(r)
	testkit.Repeat(t.Context(), p, 1, fn)
	stateOf(h).first().has(t, "last_error.type", want)
}

func TestADroppedConnectionIsNamedInPlainWords(t *testing.T) {
	for want, drop := range map[string]func(*net.TCPConn){
		"connection_closed": func(*net.TCPConn) {},
		"connection_reset":  func(c *net.TCPConn) { _ = c.SetLinger(0) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			if tcp, ok := conn.(*net.TCPConn); ok {
				drop(tcp)
				tcp.Close()
			}
		}))
		t.Cleanup(server.Close)
		wantLastError(t, func(context.Context) error {
			response, err := server.Client().Get(server.URL)
			if err == nil {
				response.Body.Close()
			}
			return err
		}, want)
	}
}

func TestTheNetworksOtherErrorsAreNamedInPlainWords(t *testing.T) {
	dial := func(err error) error { return &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", err)} }
	for _, c := range []struct {
		err  error
		want string
	}{
		{dial(syscall.ECONNREFUSED), "connection_refused"},
		{dial(syscall.EHOSTUNREACH), "host_unreachable"},
		{dial(syscall.EMFILE), "*net.OpError"},
		{&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}, "network_timeout"},
		{&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}, "host_not_found"},
		{&net.DNSError{UnwrapErr: dial(syscall.ECONNREFUSED)}, "dns_failure"},
		{fmt.Errorf("body: %w", io.ErrUnexpectedEOF), "connection_closed"},
		{fmt.Errorf("get: %w", errors.New("http: server closed idle connection")), "connection_closed"},
	} {
		wantLastError(t, func(context.Context) error { return c.err }, c.want)
	}
}
