// Command soak makes ten million calls with random faults, panics,
// cancellations and reloads, and then checks that the heap is flat, that every
// slot is free and that the counts add up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

const (
	callers = 200
	stages  = 10
	// Of this many calls, one goes through an adapter.
	adapterEvery = 10
	// The most goroutines that the stand-ins and the clients' pools keep.
	pooledGoroutines = 50
)

func main() {
	calls := flag.Int("calls", 10_000_000, "how many calls to make")
	flag.Parse()
	if err := soak(os.Stdout, *calls); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(out io.Writer, calls int) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // panics in abandoned work are logged
	logging.Disable()
	goroutines := runtime.NumGoroutine()
	plain, err := newFunctions()
	if err != nil {
		return err
	}
	clients, err := newAdapters(calls / adapterEvery)
	if err != nil {
		return err
	}

	var heaps []int64
	for stage := range uint64(stages) {
		var running sync.WaitGroup
		for caller := range uint64(callers) {
			running.Go(func() { makeCalls(calls/stages/callers, rand.New(rand.NewPCG(stage, caller)), plain, clients) })
		}
		running.Wait()
		clients.http.CloseIdleConnections()
		if err := settle(goroutines + pooledGoroutines); err != nil {
			return err
		}
		heaps = append(heaps, testkit.Heap())
		fmt.Fprintf(out, "%10d calls  %6d reloads  heap %5d kB\n",
			plain.callsStarted.Load()+clients.callsStarted.Load(), plain.reloads.Load()+clients.reloads.Load(), heaps[stage]>>10)
	}
	clients.close()
	if err := settle(goroutines); err != nil {
		return err
	}

	fmt.Fprintf(out, "Functions: %s\nAdapters, with %d writes: %s\n", plain.summary(), clients.writes.Load(), clients.summary())
	found := append(plain.audit(), clients.audit()...)
	if grown := heaps[stages-1] - heaps[1]; grown > 1<<20 {
		found = append(found, fmt.Sprintf("the heap grew by %d kB", grown>>10))
	}
	if len(found) > 0 {
		return errors.New(strings.Join(found, "\n"))
	}
	fmt.Fprintln(out, "The heap is flat, every slot is free, no goroutine is left, no write ran twice, and the counts add up.")
	return nil
}

func makeCalls(n int, random *rand.Rand, plain *functions, clients *adapters) {
	for i := 1; i <= n; i++ {
		books, call := plain.ledger, plain.call
		if i%adapterEvery == 0 {
			books, call = clients.ledger, clients.call
		}
		withFickleCaller(random, call)
		if random.IntN(2000) == 0 {
			books.reload()
		}
	}
}

// withFickleCaller gives call a context that, one time in ten, ends soon.
func withFickleCaller(random *rand.Rand, call func(context.Context, *rand.Rand)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	switch soon := time.Duration(random.IntN(500)) * time.Microsecond; random.IntN(20) {
	case 0:
		defer time.AfterFunc(soon, cancel).Stop()
	case 1:
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, soon)
		defer stop()
	}
	call(ctx, random)
}

// settle waits until there are at most so many goroutines.
func settle(goroutines int) error {
	for patience := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(patience) {
			return fmt.Errorf("%d goroutines were left behind", runtime.NumGoroutine()-goroutines)
		}
	}
	return nil
}
