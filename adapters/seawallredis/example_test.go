package seawallredis_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func ExampleJoin() {
	store, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	client := redis.NewClient(&redis.Options{Addr: store.Addr()})
	defer client.Close()

	ctx, stop := context.WithCancel(context.Background())
	var joined sync.WaitGroup
	defer joined.Wait()
	defer stop()

	// Each replica would be a process of its own.
	replica := func(onChange func(breaker.Change)) *pipeline.Pipeline {
		p, err1 := pipeline.New("inventory").Use(breaker.New(breaker.Config{ConsecutiveFailures: 1, OnChange: onChange})).Build()
		registry, err2 := policies.New()
		if err := errors.Join(err1, err2, registry.Register(p)); err != nil {
			log.Fatal(err)
		}
		joined.Go(func() {
			if err := seawallredis.Join(ctx, client, registry, seawallredis.Config{Namespace: "checkout", Quorum: 2}); err != nil {
				log.Print(err)
			}
		})
		return p
	}
	changes := make(chan breaker.Change, 2)
	first, second, _ := replica(nil), replica(nil), replica(func(c breaker.Change) { changes <- c })

	fail := func(context.Context) error { return errors.New("connection refused") }
	_ = first.Do(ctx, fail)
	_ = second.Do(ctx, fail)

	change := <-changes
	fmt.Println("the third, which made no call:", change.To, change.Cause)
	// Output: the third, which made no call: open peers_opened
}

func ExampleNewClient() {
	p, err := policies.Standard("cache").Build()
	if err != nil {
		log.Fatal(err)
	}
	store, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	client := seawallredis.NewClient(p, &redis.UniversalOptions{Addrs: []string{store.Addr()}})
	defer client.Close()

	ctx := context.Background()
	fmt.Println(client.Incr(ctx, "visits").Val())
	fmt.Println(errors.Is(client.Get(ctx, "absent").Err(), redis.Nil))
	// Output:
	// 1
	// true
}
