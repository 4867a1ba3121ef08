package job

import (
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// eventFunction sends the events. A minion whose settings hide it ends its job with an error after the first state.
const eventFunction = "event.fire_master"

// EventCheck finds out whether a target's minions are few enough to be asked for an event for each
// state, and then whether each of them can send one. Whatever it cannot find out counts as no.
type EventCheck struct {
	Headcount Headcount
	Most      int           // minions
	Wait      time.Duration // for the minions' answers
	Until     time.Time     // when the work stops waiting for the check

	question *Question
}

// Observe takes in an event. The check may be nil.
func (c *EventCheck) Observe(r *exchange.Round, event wire.Event) {
	if c != nil {
		c.question.Observe(r, event)
	}
}

// Advance gives the answer once it is done.
func (c *EventCheck) Advance(r *exchange.Round) (canSend, done bool) {
	if r.Reached(c.Until) {
		return false, true
	}
	if c.question == nil {
		if most, known, done := c.Headcount.Advance(r); !done || !known || most > c.Most {
			return false, done
		}
		c.question = &Question{
			Call: exchange.Call{Target: c.Headcount.Target, Function: "sys.argspec", Args: []any{eventFunction}},
			Wait: c.Wait, NoMarker: true,
		}
	}
	if !c.question.Advance(r) {
		return false, false
	}
	for _, answer := range c.question.Answers {
		if !answer.Value.Map()[eventFunction].Exists() {
			return false, true
		}
	}
	// A minion that has not answered may only be slow, and take the job.
	return len(c.question.Answers) > 0 && len(c.question.Unanswered()) == 0, true
}
