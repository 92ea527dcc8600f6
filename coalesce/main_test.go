package coalesce_test

import (
	"testing"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
