package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestTheStoryGoesAsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out testkit.Journal
		if err := run(&out); err != nil {
			t.Fatal(err)
		}
		rest := out.String()
		for _, next := range []string{
			"index: attempts=2", "payments: attempts=1", "payments: attempts=0",
			"changed=[payments]", "max_concurrent=10", "payments: attempts=0",
			"retry is locked by policies.money (company.yaml:10)", "max_concurrent=10",
		} {
			var found bool
			if _, rest, found = strings.Cut(rest, next); !found {
				t.Fatalf("no %q in its place in:\n%s", next, &out)
			}
		}
		if strings.Contains(rest, "retry") {
			t.Errorf("the refused edit was applied:%s", rest)
		}
	})
}
