package ci

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestIDsAreInNaturalOrder(t *testing.T) {
	want := []string{"", "10.0.0.9", "10.0.0.10", "db", "web", "web1", "web2", "web2.dc2", "web2.dc10", "web02", "web10", "web99999999999999999999998", "web99999999999999999999999"}
	got := slices.Sorted(slices.Values(want))
	if slices.SortFunc(got, CompareIDs); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheOrderOfIDsIsTotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.StringMatching(`[a.é019]{0,5}`), 20, 20).Draw(t, "ids")
		slices.SortFunc(ids, CompareIDs)
		for i, a := range ids {
			for _, b := range ids[i:] {
				if forth, back := CompareIDs(a, b), CompareIDs(b, a); forth > 0 || back != -forth || (forth == 0) != (a == b) {
					t.Fatalf("%q and %q compare as %d and %d", a, b, forth, back)
				}
			}
		}
	})
}
