package mask

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

// Results with few states are masked without remembering, so they show what is right.
func TestRememberingHarmlessTextsChangesNoResult(t *testing.T) {
	text := rapid.SampledFrom([]string{
		"", "plain", "later-secret", "own-Secret-123", "deploy --password own-Secret-123", "in-the-request", "@@ -1 +1 @@\n-a\n+b",
		`{"diff":"a\nb"}`, `{"pid":7}`, `{"out":"own-Secret-123 later-secret"}`, `{"cmd_|-a_|-x --password own-Secret-123_|-run":{}}`,
	})
	state := rapid.Custom(func(t *rapid.T) ci.State {
		s := ci.State{ID: "plain"}
		if value, field := text.Draw(t, "text"), rapid.IntRange(0, 3).Draw(t, "field"); field < 3 {
			*[]*string{&s.ID, &s.Name, &s.Comment}[field] = value
		} else if json.Valid([]byte(value)) {
			s.Changes = []byte(value)
		}
		return s
	})
	rapid.Check(t, func(t *rapid.T) {
		req := ci.Request{Secrets: []string{"in-the-request"}}
		remembering, forgetting := New(nil, req), New(nil, req)
		learnAt := rapid.IntRange(0, 30).Draw(t, "learnAt")
		for i := range 30 {
			if i == learnAt {
				remembering.Learn(map[string]any{"password": "later-secret"})
				forgetting.Learn(map[string]any{"password": "later-secret"})
			}
			var few, many ci.Result
			few.States = rapid.SliceOfN(state, 1, 4).Draw(t, "states")
			many.States = slices.Concat(few.States, make([]ci.State, manyStates))
			remembering.Result(&many)
			forgetting.Result(&few)
			if got := many.States[:len(few.States)]; !reflect.DeepEqual(got, few.States) {
				t.Fatalf("got %+v, want %+v", got, few.States)
			}
		}
	})
}
