package incident

import (
	"testing"
	"testing/synctest"
)

// InVirtualTime runs f in a [synctest] bubble, in a test or in a program. It
// must not be called from within one.
//
// A bubble asks for a *testing.T only to report to, and nothing here reports,
// so an empty one serves. The alternative, testing.Main, takes over the
// program's flags and its exit, and cannot run inside a test.
func InVirtualTime(f func()) {
	synctest.Test(new(testing.T), func(*testing.T) { f() })
}
