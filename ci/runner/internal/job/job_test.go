package job

import (
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

func TestAJobHandsOnAFailuresMessageAndKeepsOnlyItsCode(t *testing.T) {
	j := New(Config{Send: true}, &checkpoint.Publish{}, nil, time.Time{})
	why := ci.Reason{Code: ci.CodeBusy, Message: "a long error"}
	var round exchange.Round
	j.settle(&round, ci.Result{Minion: ci.Minion{ID: "web1", Status: ci.Failed, Reason: new(why)}})

	if got := *round.Results[0].Reason; got != why {
		t.Errorf("the result has the reason %+v, want %+v", got, why)
	}
	if got, want := *j.settled["web1"].Reason, (ci.Reason{Code: why.Code}); got != want {
		t.Errorf("the job keeps %+v, want %+v", got, want)
	}
}
