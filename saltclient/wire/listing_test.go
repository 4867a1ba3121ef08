package wire_test

import (
	"slices"
	"testing"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestListingOf(t *testing.T) {
	read := func(row string) (wire.Listing, bool) {
		v, err := wire.Parse([]byte(row))
		if err != nil {
			t.Fatal(err)
		}
		return wire.ListingOf(wire.ReturnOf(v))
	}
	l, ok := read(`{"jid": "20260102150405000007_42", "success": true, "return": {
		"20260102150402000000": {"Function": "cmd.run", "Arguments": ["true"], "Target": ["rack 1, slot 2"], "Target-type": "list"},
		"20260102150401000000": {"Function": "test.ping", "Arguments": [], "Target": "web*", "Target-type": "glob"}}}`)
	if !ok || !l.At.Equal(time.Date(2026, 1, 2, 15, 4, 5, 7000, time.UTC)) || len(l.Jobs) != 2 ||
		l.Jobs[0].Function != "test.ping" || l.Jobs[0].Minions != nil || !slices.Equal(l.Jobs[1].Minions, []string{"rack 1, slot 2"}) {
		t.Errorf("got %+v, %t", l, ok)
	}
	for _, row := range []string{
		`{"return": "Exception occurred in runner jobs.list_jobs"}`,
		`{"return": {}, "success": false}`,
		`{"return": {"error": {"name": "AuthorizationError"}}}`,
		`{"return": {"20260102150401000000": {"Function": "cmd.run", "Arguments": "VALUE_TRIMMED"}}}`,
	} {
		if l, ok := read(row); ok {
			t.Errorf("%s was read as %+v", row, l)
		}
	}
}
