// Outbox is the "do it later" fallback. It stores each item first, sends it
// through a pipeline with an idempotency key, and catches up when the circuit
// closes. Killed and restarted, it loses nothing that it reported as stored,
// and a receiver that honours the key acts on each item once.
//
// With no arguments it plays an outage against a receiver of its own:
//
//	go run ./examples/outbox
//
// With -to it posts each line of its input to that URL, after any that an
// earlier run left, and ends when all are delivered:
//
//	go run ./examples/outbox -db orders.db -to http://localhost:8080/orders < orders.txt
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"os/signal"
)

const maxLine = 1 << 20

func main() {
	path := flag.String("db", "outbox.db", "the SQLite `file` that holds the outbox, with -to")
	to := flag.String("to", "", "the `URL` to post each line of the input to")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	logger := log.New(os.Stdout, "", log.Ltime)
	var err error
	if *to == "" {
		err = demo(ctx, logger)
	} else {
		err = forward(ctx, os.Stdin, *path, *to, logger)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// forward stores each line of input, and meanwhile delivers what is stored.
func forward(ctx context.Context, input io.Reader, path, to string, logger *log.Logger) error {
	if u, err := url.Parse(to); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("-to: %q is not an http or https URL", to)
	}
	s, err := openStore(ctx, path)
	if err != nil {
		return err
	}
	r, err := newRelay(s, to, logger)
	if err == nil {
		added, inputErr := make(chan struct{}, 1), make(chan error, 1)
		go func() {
			defer close(added)
			inputErr <- accept(ctx, input, s, added, logger)
		}()
		if err = r.run(ctx, added); err == nil {
			err = <-inputErr
		}
	}
	return errors.Join(err, s.close())
}

// accept never waits for the receiver, so an outage does not hold up the input.
func accept(ctx context.Context, input io.Reader, s *store, added chan<- struct{}, logger *log.Logger) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if lines.Text() == "" {
			continue
		}
		if err := s.add(ctx, lines.Text()); err != nil {
			return err
		}
		logger.Printf("stored %q", lines.Text())
		select {
		case added <- struct{}{}:
		default: // the relay is already due to look
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line of the input is over the limit of %d bytes: it and those after it were not stored", maxLine)
	}
	return lines.Err()
}
