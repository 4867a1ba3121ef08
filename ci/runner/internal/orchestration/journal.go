package orchestration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// failuresHeld is how many failed returns wait in memory to be shown. Others show their states when
// the orchestration has been judged.
const failuresHeld = 100

// cachedPrefix begins the tag of a return that was read from the job cache.
const cachedPrefix = "cached:"

// journal keeps the events that may concern the orchestration in the store, as they come, and the
// returns that the job cache adds in the end. It is replayed twice at most: by a new owner, to know
// what the last one knew; and for the verdict, to give the results their states, which are not held
// in memory meanwhile.
type journal struct {
	takeoverReplay replayState
	announced      map[string]bool         // the steps that have begun, by the time of their event
	failed         map[resultKey]ci.Detail // of failed returns that have not been shown yet

	outcome    *ci.Outcome
	lackStates map[resultKey][]ci.Result // the outcome's results that still lack their states
}

type replayState int

const (
	replayDone replayState = iota
	replayDue
	replayAsked
)

type resultKey struct{ jid, minion string }

// keepEvent gives an event to the trace, and to the journal if it may concern the orchestration.
func (o *Orchestration) keepEvent(r *exchange.Round, event wire.Event) {
	if !o.addToTrace(event) {
		return
	}
	data, _ := event.Data() // the trace has read it
	r.Evidence = append(r.Evidence, checkpoint.Evidence{JID: o.record.JID, Tag: event.Tag, Data: data.Raw})
	r.Changed = true
	if event.Kind != wire.Gap {
		o.noteSign(r.Now)
	}
}

// keepCached gives returns from the job cache to the trace, and to the journal.
func (o *Orchestration) keepCached(r *exchange.Round, jid string, job wire.Job) {
	o.trace.Add(jid, job)
	for _, ret := range job.Returns {
		r.Evidence = append(r.Evidence, checkpoint.Evidence{JID: o.record.JID, Tag: cachedPrefix + "salt/job/" + jid + "/ret/" + ret.Minion, Data: dataOf(ret)})
	}
}

// dataOf encodes a return as the data of an event.
func dataOf(ret wire.Return) string {
	data, _ := json.Marshal(map[string]any{"fun": ret.Function, "out": ret.Out, "retcode": ret.Retcode, "success": ret.Success}) // these always encode
	return `{"return":` + cmp.Or(ret.Value.Raw, "null") + `,"fun_args":` + cmp.Or(ret.Args.Raw, "null") + "," + string(data[1:])
}

// addToTrace reports whether the event is new, and may concern the orchestration.
func (o *Orchestration) addToTrace(event wire.Event) bool {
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
	if ret, ok := event.Return(); ok && len(o.failed) < failuresHeld && (ret.Retcode == nil || *ret.Retcode != 0 || !verdict.IsStates(ret.Value)) {
		if detail, judged := o.trace.Detail(ret); judged {
			o.failed[resultKey{ret.JID, ret.Minion}] = detail
		}
	}
	return true
}

// advanceTakeoverReplay has the journal replayed for a new owner, and reports whether that is over.
func (o *Orchestration) advanceTakeoverReplay(r *exchange.Round) bool {
	switch o.takeoverReplay {
	case replayDue:
		o.takeoverReplay, r.ReplayNext = replayAsked, true
		return false
	case replayAsked:
		o.takeoverReplay = replayDone
		o.Observe(r, wire.Event{Kind: wire.Gap})
	}
	return true
}

// Replay takes in a record of the journal. A new owner reads the job cache for itself.
func (o *Orchestration) Replay(r *exchange.Round, evidence checkpoint.Evidence) {
	tag, cached := strings.CutPrefix(evidence.Tag, cachedPrefix)
	if evidence.JID != o.record.JID || cached && o.outcome == nil {
		return
	}
	event := wire.Event{Kind: wire.Gap}
	if tag != "" {
		event = wire.NewEvent(tag, fmt.Appendf(nil, `{"data":%s}`, evidence.Data))
	}
	if o.outcome == nil {
		o.addToTrace(event)
	} else if len(o.lackStates[resultKey{event.JID, event.Minion}]) > 0 {
		o.giveResults(r, event)
	}
}

// giveResults gives out the results of a return, with its states.
func (o *Orchestration) giveResults(r *exchange.Round, event wire.Event) {
	ret, ok := event.Return()
	if !ok {
		return
	}
	key := resultKey{ret.JID, ret.Minion}
	if detail, judged := o.trace.Detail(ret); judged {
		for _, result := range o.lackStates[key] {
			result.Detail = detail
			r.Results = append(r.Results, result)
		}
		delete(o.lackStates, key)
	}
}
