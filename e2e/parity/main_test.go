// Package parity_test sends the same calls through a bare client and through
// policies.Standard while connections are cut. Seawall must never do worse.
package parity_test

import (
	"testing"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
