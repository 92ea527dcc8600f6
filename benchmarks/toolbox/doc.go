// Package toolbox simulates what hedging, the adaptive bulkhead, gentle recovery
// and failover are for. Each scenario drives the real libraries with seeded
// traffic in virtual time, and takes a *testing.T because testing/synctest does.
package toolbox

import (
	"testing"

	"github.com/seawall-go/seawall/pipeline"
)

const seed = 1

func build(t *testing.T, policies ...pipeline.Policy) *pipeline.Pipeline {
	t.Helper()
	p, err := pipeline.New("simulated").Use(policies...).Build()
	if err != nil {
		t.Fatal(err)
	}
	return p
}
