// Gateway is a reverse proxy with a pipeline for each upstream, for teams that
// want the policy outside their services. It follows edits to its policy file.
//
//	gateway -policies policies.yaml -route orders=http://localhost:9000
//
// sends /orders/... to that upstream, through the pipeline named orders. If that
// has a failover with the upstream among its targets, any of them may serve. With
// no route, it starts demo upstreams of its own, and prints what to try.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/policies"
)

type config struct {
	listen, policyFile string
	routes             routes
}

func main() {
	c := config{routes: routes{}}
	flag.StringVar(&c.listen, "listen", "127.0.0.1:8090", "the `address` to listen on")
	flag.StringVar(&c.policyFile, "policies", "", "the policy `file`, with a pipeline for each route")
	flag.Func("route", "send /name/... to an upstream, given as `name=URL`; may be repeated", c.routes.add)
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, c, os.Stdout, slog.Default())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, c config, out io.Writer, logger *slog.Logger) error {
	isDemo := len(c.routes) == 0
	if isDemo {
		stop, err := startDemo(&c)
		if err != nil {
			return err
		}
		defer stop()
	}
	if c.policyFile == "" {
		return errors.New("-route needs -policies")
	}
	registry, err := policies.New(policies.WithFiles(c.policyFile), policies.WithLogger(logger))
	if err != nil {
		return err
	}
	connections := &http.Transport{MaxIdleConnsPerHost: 100, IdleConnTimeout: time.Minute, DisableCompression: true}
	defer connections.CloseIdleConnections()
	gateway, err := newGateway(registry, c.routes, connections)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Listening on http://%s\nPolicies are in %s\n", listener.Addr(), c.policyFile)
	if isDemo {
		fmt.Fprintf(out, demoHints, listener.Addr())
	}

	server := &http.Server{Handler: gateway, ReadHeaderTimeout: 10 * time.Second}
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error { return server.Serve(listener) })
	jobs.Go(func() error {
		registry.Watch(ctx)
		return shutDown(server)
	})
	if err := jobs.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// shutDown gives requests in flight a few seconds to finish.
func shutDown(server *http.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(ctx)
	return server.Close()
}
