package machine

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Listing finds the minions that a request's target reaches, by a ping that is not stored. Where the
// master's list can be wrong, it waits for their answers, and a listed one that is down stays in.
type Listing struct {
	config  job.Config
	connect *exchange.Retry
	ping    *job.Job
	up      map[string]bool
	failure *ci.Reason
}

// NewListing prepares a listing. With waitForAll it also finds out who is up where the master's list is certain.
func NewListing(config Config, req ci.Request, waitForAll bool) *Listing {
	patience := min(exchange.BriefPatience, config.UncertainWait)
	return &Listing{connect: newConnect(patience), up: map[string]bool{}, config: job.Config{
		Request: plan.Ping, Call: exchange.Call{Target: exchange.TargetOf(req, nil), Function: plan.Ping.Function}, Send: true,
		Silence: req.SilenceLimit(), Patience: patience, Required: req.Expect.Minions, MayBeMissing: req.Allow.Missing,
		Syndics: config.Syndics, ListOnly: !waitForAll,
	}}
}

// Observe takes in an event.
func (l *Listing) Observe(r *exchange.Round, event wire.Event) {
	if l.ping != nil {
		l.ping.Observe(r, event)
		l.collect(r)
	}
}

// Advance reports whether the listing is over.
func (l *Listing) Advance(r *exchange.Round) bool {
	if listed := l.config.Call.Target.List; l.config.ListOnly && listed != nil {
		for _, id := range listed {
			l.up[id] = false
		}
		return true
	}
	if l.ping == nil {
		a := l.connect.Advance(r)
		if a == nil {
			return false
		}
		l.failure = a.Failure
		if l.failure != nil {
			return true
		}
		l.ping = job.New(l.config, &checkpoint.Publish{JID: r.NewJID()}, nil, r.Now)
	}
	l.ping.Advance(r)
	l.collect(r)
	if !l.ping.Done() {
		return false
	}
	l.failure, _ = l.ping.Failure()
	for _, id := range l.ping.Awaited() {
		l.up[id] = false
	}
	if l.config.ListOnly && l.failure == nil {
		l.leaveOutDoubtful()
	}
	return true
}

// leaveOutDoubtful keeps work from a minion that the target may not match. Work goes to the listed
// minions by name, so it would run there.
func (l *Listing) leaveOutDoubtful() {
	doubtful := l.ping.Doubtful()
	for _, id := range doubtful {
		delete(l.up, id)
	}
	doubtful = slices.DeleteFunc(doubtful, ci.CompileGlobs(l.config.MayBeMissing).Match)
	if len(doubtful) > 0 {
		l.failure = ci.CodeOutcomeUnknown.Because("Nothing was changed, as it is not known whether the target matches %s: no answer came to a ping of the target, "+
			"or to the match function. Check that it is up and that match.* is granted, or name it in expect.minions or allow.missing.", strings.Join(doubtful, ", "))
	}
}

func (l *Listing) collect(r *exchange.Round) {
	for _, result := range r.Results {
		l.up[result.ID] = result.Status == ci.Passed
	}
	r.Results = nil
}

// Result gives, sorted and never nil, the minions that answered and the others.
func (l *Listing) Result() (up, others []string, failure *ci.Reason) {
	up, others = []string{}, []string{}
	for _, id := range slices.Sorted(maps.Keys(l.up)) {
		if l.up[id] {
			up = append(up, id)
		} else {
			others = append(others, id)
		}
	}
	return up, others, l.failure
}
