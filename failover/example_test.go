package failover_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func Example() {
	p, _ := pipeline.New("rates").Use(
		retry.New(retry.Config{}),
		failover.New(failover.Config{Targets: []string{"eu", "us"}}),
	).Build()

	rate, err := pipeline.Get(context.Background(), p, func(ctx context.Context) (string, error) {
		if failover.Target(ctx) == "eu" {
			return "", errors.New("eu is down")
		}
		return "1.08 from " + failover.Target(ctx), nil
	})
	fmt.Println(rate, err)
	// Output: 1.08 from us <nil>
}
