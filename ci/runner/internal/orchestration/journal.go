package orchestration

import (
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// journal keeps the events that may concern the orchestration in the store, as they come. It is
// replayed twice at most: by a new owner, to know what the last one knew; and for the verdict, to
// give the results their states, which are not held in memory meanwhile.
type journal struct {
	recall    recallState
	announced map[string]bool         // the steps that have begun, by the time of their event
	failed    map[resultKey]ci.Detail // of failed returns that have not been shown yet
	cached    map[string]wire.Job     // what the job cache added in the end

	outcome *ci.Outcome
	bare    map[resultKey][]ci.Result // the outcome's results that still lack their states
}

type recallState int

const (
	recalled recallState = iota
	recallDue
	recallAsked
)

type resultKey struct{ jid, minion string }

// keep gives an event to the trace, and to the journal if it may concern the orchestration.
func (o *Orchestration) keep(r *exchange.Round, event wire.Event) {
	if !o.trail(event) {
		return
	}
	r.Evidence, r.Changed = append(r.Evidence, event), true
	if event.Kind != wire.Gap {
		o.noteSign(r.Now)
	}
}

func (o *Orchestration) trail(event wire.Event) bool {
	if event.Kind == wire.StepStart && event.JID == o.record.JID {
		data, _ := event.Data()
		key := data.Get("_stamp").String() + " " + data.Get("name").String()
		if o.announced[key] { // an event or a record of the journal can come twice
			return false
		}
		o.announced[key] = true
	}
	if !o.trace.Observe(event) {
		return false
	}
	// States that Salt calls a success are not judged twice, although a few of them do fail.
	if ret, ok := event.Return(); ok && (ret.Retcode == nil || *ret.Retcode != 0 || !verdict.IsStates(ret.Value)) {
		if detail, judged := o.trace.Detail(ret); judged {
			o.failed[resultKey{ret.JID, ret.Minion}] = detail
		}
	}
	return true
}

// advanceRecall has the journal replayed for a new owner, and reports whether that is over.
func (o *Orchestration) advanceRecall(r *exchange.Round) bool {
	switch o.recall {
	case recallDue:
		o.recall, r.ReplayNext = recallAsked, true
		return false
	case recallAsked:
		o.recall = recalled
		o.Observe(r, wire.Event{Kind: wire.Gap})
	}
	return true
}

// Replay takes in an event from the journal.
func (o *Orchestration) Replay(r *exchange.Round, event wire.Event) {
	if o.outcome == nil {
		o.trail(event)
	} else if ret, ok := event.Return(); ok {
		o.complete(r, ret)
	}
}

// complete gives out the results of a return, with its states.
func (o *Orchestration) complete(r *exchange.Round, ret wire.Return) {
	key := resultKey{ret.JID, ret.Minion}
	if len(o.bare[key]) == 0 {
		return
	}
	if detail, judged := o.trace.Detail(ret); judged {
		for _, result := range o.bare[key] {
			result.Detail = detail
			r.Results = append(r.Results, result)
		}
		delete(o.bare, key)
	}
}
