package verdict_test

import (
	"testing"

	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestAReturnIsKnownAgainHoweverItIsSpelt(t *testing.T) {
	const kept = `{"a": [1, 2], "b": {"c": "é", "d": "x"}, "e": {}, "f": null}`
	s := storyOf(recorded.Get("orch-ok"))
	of := func(value string) wire.Return {
		return returnOf(t, `{"id": "web1", "jid": "1", "retcode": 0, "return": `+value+`}`)
	}
	trace := s.trace(nil)
	trace.Add("1", wire.Job{Returns: []wire.Return{of(kept)}})
	for value, same := range map[string]bool{
		kept: true,
		`{"f":null,"e":{ },"b":{"d":"x","c":"\u00e9"},"a":[1.0,2e0]}`:    true,
		`{"a": [2, 1], "b": {"c": "é", "d": "x"}, "e": {}, "f": null}`:   false,
		`{"a": [1, "2"], "b": {"c": "é", "d": "x"}, "e": {}, "f": null}`: false,
		`{"a": [1, [2]], "b": {"c": "é", "d": "x"}, "e": {}, "f": null}`: false,
		`{"a": [1, 2], "b": {"c": "x", "d": "é"}, "e": {}, "f": null}`:   false,
		`{"a": [1, 2], "b": {"c": "é"}, "e": {"d": "x"}, "f": null}`:     false,
		`{"a": [1, 2], "b": {"c": "é", "d": "x"}, "e": [], "f": null}`:   false,
		`{"a": [1, 2], "b": {"c": "é", "d": "x"}, "e": {}, "f": false}`:  false,
		`{"a": [1, 2], "b": {"c": "é", "d": "x"}, "e": {}}`:              false,
	} {
		if _, known := trace.Detail(of(value)); known != same {
			t.Errorf("%s is taken for the kept return: %t", value, known)
		}
	}
}
