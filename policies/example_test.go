package policies_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

func ExampleExtend() {
	p, err := policies.Extend("standard").
		AttemptTimeout(2 * time.Second).
		Retry(retry.Config{MaxAttempts: 2}). // the preset's budget stays
		Builder("inventory").Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Do(context.Background(), func(context.Context) error { return nil }))
	// Output: <nil>
}

func ExampleStandard() {
	p, err := policies.Standard("inventory").Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Do(context.Background(), func(context.Context) error { return nil }))
	// Output: <nil>
}

func ExampleNew() {
	// A platform team would ship this as an embed.FS.
	company := fstest.MapFS{"company.yaml": {Data: []byte(`version: 1
policies:
  money: {extends: write, locked: [retry]}
`)}}
	service := fstest.MapFS{"service.yaml": {Data: []byte(`version: 1
pipelines:
  payments:
    extends: money
    timeout: {attempt: 2}
    retry: on
`)}}
	_, err := policies.New(policies.WithFS(company), policies.WithFS(service))
	fmt.Println(err)
	// Output:
	// service.yaml:5: pipelines.payments.timeout.attempt: 2 has no unit: write 2s or 2ms
	// service.yaml:6: pipelines.payments.retry: switches retry on, but retry is locked by policies.money (company.yaml:3): leave it as it is, or lift the lock there
}

func ExampleWithValues() {
	r, err := policies.New(policies.WithValues(policies.Values{
		Pipelines: map[string]policies.Definition{
			"search": {Set: []policies.Settings{
				policies.Set("timeout", policies.Timeout{Attempt: time.Second}),
				policies.Set("retry", retry.Config{MaxAttempts: 2, NoBudget: true}),
			}},
		},
	}))
	if err != nil {
		log.Fatal(err)
	}
	p, err := r.Pipeline("search")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p)
	// Output:
	// search
	//   retry max_attempts=2 delay=100ms multiplier=2 max_delay=10s no_budget=true
	//   timeout attempt=1s
}
