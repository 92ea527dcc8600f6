package testkit

import (
	"flag"
	"testing"

	"go.uber.org/goleak"
)

// Main is a TestMain that seeds property tests, unless -rapid.seed is given,
// and fails if a goroutine is left behind.
func Main(m *testing.M) {
	if seed := flag.Lookup("rapid.seed"); seed != nil {
		_ = seed.Value.Set("1") // before parsing, so the command line wins
	}
	goleak.VerifyTestMain(m)
}
