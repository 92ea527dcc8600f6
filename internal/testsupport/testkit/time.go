package testkit

import (
	"testing"
	"testing/synctest"
	"time"
)

// Virtually runs a subtest in virtual time.
func Virtually(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// Eventually waits until met, and fails the test if that takes a minute.
func Eventually(tb testing.TB, what string, met func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting: %s", what)
		}
	}
}
