package job

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// MaxTries is how often Salt is asked for something, if it takes the call and gives no usable answer.
const MaxTries = 3

// markerPause is the time after which a marker whose event has not come is followed by another.
const markerPause = 5 * time.Second

// Question is a short job whose answers are gathered and not judged.
//
// That a minion did not answer means something only if the event stream has caught up. So when the
// waiting time is over, it publishes a marker, and ends when an event of that has come.
type Question struct {
	Call       exchange.Call // its kind and jid are filled in
	Patience   time.Duration // for a Salt that cannot be reached
	Wait       time.Duration // for the minions that are listed
	Linger     time.Duration // after that, for those that are not
	Ignore     []string      // listed minions that are not waited for
	AtLeastOne bool          // it waits even if the master lists nobody, as it may above a syndic
	OfSyndics  bool          // it waits for the lists of the known syndics, and for no minion
	NoMarker   bool          // nothing is concluded from a missing answer

	Answers   map[string]wire.Return
	Doubled   []string   // ids that answered twice
	Failure   *ci.Reason // it could not be asked, or answers may have been lost
	Forbidden bool

	publish       *exchange.Retry
	listed        []string          // whom the master expects
	stamps        map[string]string // by id, the master's time of its last answer
	unanswered    map[string]bool   // nil until Salt has taken the question
	began, closes time.Time
	lingering     bool
	markers       []string // their jids
	nextMarker    time.Time
	gap, done     bool
}

// Asks reports whether the question, which may be nil, was sent to a minion by name.
func (q *Question) Asks(id string) bool { return q != nil && slices.Contains(q.Call.Target.List, id) }

// Observe takes in an event. The question may be nil.
func (q *Question) Observe(r *exchange.Round, event wire.Event) {
	switch {
	case q == nil || q.publish == nil || q.done:
	case event.Kind == wire.Gap:
		q.gap = true
	case event.JID == q.Call.JID && q.OfSyndics:
		q.Answers[event.Syndic()] = wire.Return{}
		delete(q.unanswered, event.Syndic())
	case event.JID == q.Call.JID:
		if ret, ok := event.Return(); ok {
			stamp := stampOf(event)
			if first, again := q.stamps[ret.Minion]; again && first != stamp {
				q.Doubled = append(q.Doubled, ret.Minion)
			}
			q.Answers[ret.Minion], q.stamps[ret.Minion] = ret, stamp
			delete(q.unanswered, ret.Minion)
		} else if event.Kind == wire.JobReturn {
			q.gap = true
		}
	case slices.Contains(q.markers, event.JID):
		q.done = true
	}
}

// Advance reports whether the question is over.
func (q *Question) Advance(r *exchange.Round) bool {
	if q.publish == nil {
		q.Call.Kind, q.Call.JID = exchange.Publish, r.NewJID()
		q.publish, q.Answers, q.stamps = exchange.NewRetry(q.Call, q.Patience), map[string]wire.Return{}, map[string]string{}
	}
	if q.unanswered == nil && !q.done {
		q.advancePublish(r)
	}
	if q.unanswered != nil && !q.done {
		q.advanceWait(r)
	}
	if !q.done {
		r.Listen(q.Call.JID)
		r.JIDs = append(r.JIDs, q.markers...)
	} else if q.gap && len(q.markers) > 0 {
		q.Failure = ci.CodeSaltError.Because("the event stream broke while minions were answering %s", q.Call.Function)
	}
	return q.done
}

func (q *Question) advancePublish(r *exchange.Round) {
	a := q.publish.Advance(r)
	if a == nil {
		return
	}
	if a.Failure != nil || a.NoMatch {
		q.Failure, q.Forbidden, q.done = a.Failure, a.Forbidden(), true
		return
	}
	q.listed, q.unanswered = a.Minions, map[string]bool{}
	q.began, q.closes = r.Now, r.Now.Add(q.Wait)
	for _, id := range slices.Concat(a.Minions, q.Call.Target.List) { // a list may name minions below a syndic
		_, answered := q.Answers[id]
		if isSyndic := slices.Contains(r.Syndics, id); !answered && isSyndic == q.OfSyndics {
			q.unanswered[id] = true
		}
	}
	for _, id := range q.Ignore {
		delete(q.unanswered, id)
	}
}

// Unanswered gives, sorted, those who were waited for in vain.
func (q *Question) Unanswered() []string { return slices.Sorted(maps.Keys(q.unanswered)) }

func (q *Question) advanceWait(r *exchange.Round) {
	if !q.lingering {
		waiting := len(q.unanswered) > 0 || q.AtLeastOne && len(q.Answers) == 0
		if waiting && !r.Reached(q.closes) {
			return
		}
		if q.NoMarker || !waiting && q.Linger == 0 {
			q.done = true
			return
		}
		q.lingering, q.closes = true, r.Now
		if q.Linger > 0 {
			// Where the listed minions were slow to answer, the others may be too.
			q.closes = r.Now.Add(max(q.Linger, r.Now.Sub(q.began)))
		}
	}
	if r.Reached(exchange.Later(q.closes, q.nextMarker)) {
		q.sendMarker(r)
	}
}

// sendMarker probes one minion. A publish that matches no key would fire no event.
func (q *Question) sendMarker(r *exchange.Round) {
	target := q.Call.Target
	if len(q.listed) > 0 && !q.OfSyndics {
		up := slices.IndexFunc(q.listed, func(id string) bool { return q.Answers[id].Value.Exists() })
		target = exchange.Target{List: []string{q.listed[max(up, 0)]}}
	}
	marker := r.NewJID()
	r.Send(exchange.Call{Kind: exchange.Publish, JID: marker, Target: target, Function: findJob, Args: []any{marker}})
	q.markers, q.nextMarker = append(q.markers[max(len(q.markers)-probesKept, 0):], marker), r.Now.Add(markerPause)
	r.WakeAt(q.nextMarker)
}
