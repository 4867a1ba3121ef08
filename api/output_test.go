package api

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func TestARunIsWrittenAsEncodingJSONWritesIt(t *testing.T) {
	request, err := ci.ParseRequest([]byte(`{"target": "web*", "sls": "app", "batch": "10%", "timeout": "5m", "pillar": {"v": 1.10, "a": ["<b>", 1e3]}}`))
	if err != nil {
		t.Fatal(err)
	}
	outcome := ci.Outcome{
		Minions: []ci.Minion{{ID: "web1"}, {ID: "é\u2028", Reason: ci.CodeRetcode.Because("<&> \x00\n"), Tolerated: true}},
		Steps:   []ci.Step{{DurationMS: 1e21, StartMS: 0.0000001, BlockedBy: []int{}}},
	}
	run := ci.Run{Outcome: outcome, Finally: &outcome, Request: request, CreatedAt: time.Now(), Links: map[string]string{"b": "&", "a": "", "c": ""}}
	var got, want strings.Builder
	if err := json.NewEncoder(&want).Encode(run); err != nil {
		t.Fatal(err)
	}
	if err := writeRun(&got, run, nil); err != nil || got.String() != want.String() {
		t.Errorf("got %s (%v)\nwant %s", &got, err, &want)
	}
}
