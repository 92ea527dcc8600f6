package weakset_test

import (
	"maps"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/internal/weakset"
)

type member struct{ _ *member } // has a pointer, so that the allocator never packs two together

func TestASetHasWhatWasAddedAndNotRemoved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set weakset.Set[member]
		candidates, want := make([]member, 12), map[*member]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"add or remove": func(t *rapid.T) {
				if m := &candidates[rapid.IntRange(0, len(candidates)-1).Draw(t, "member")]; want[m] {
					set.Remove(m)
					delete(want, m)
				} else {
					set.Add(m)
					want[m] = true
				}
			},
			"list": func(t *rapid.T) {
				missing := maps.Clone(want)
				got := set.Members()
				for _, m := range got {
					delete(missing, m)
				}
				if len(got) != len(want) || len(missing) > 0 {
					t.Fatalf("got %d members, want %d; %d are missing", len(got), len(want), len(missing))
				}
			},
		})
	})
}

func TestASetKeepsNothingAlive(t *testing.T) {
	var set weakset.Set[member]
	first, last := new(member), new(member)
	set.Add(first)
	for range 100 {
		set.Add(new(member))
	}
	set.Add(last)
	runtime.GC()
	if got := set.Members(); !slices.Equal(got, []*member{first, last}) {
		t.Errorf("got %d members, want the first and the last, in that order", len(got))
	}
}
