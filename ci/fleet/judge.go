package fleet

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const highstate = "highstate"

// source is what is known of a return from outside it.
type source struct {
	at                    time.Time
	origin, by            string
	stopped, mayBeStopped bool
	owner
}

// judge turns returns into what is stored of them. It is pure.
type judge struct {
	key      []byte
	patterns []*regexp.Regexp
}

// judged is one return on its way through the judge.
type judged struct {
	source
	ret    wire.Return
	call   verdict.StateRun
	result ci.Result
	masker *mask.Masker // nil if the return may hold secrets that are not known here
}

// watched gives the entry for the minion's history and, for a real result, its effect on the minion's standing.
func (j judge) watched(ret wire.Return, from source) store.Watched {
	from.at = from.at.Truncate(time.Millisecond) // as the store keeps times
	r := judged{source: from, ret: ret, call: verdict.StateRunOf(ret)}
	r.result = verdict.Minion(ci.Request{Test: r.call.DryRun}, ret)
	if r.stopped && r.result.Status == ci.Passed {
		r.result.Status, r.result.Reason = ci.Failed, ci.CodeStopped.Because("The job was told to stop, with state.soft_kill, so some of its states may not have run.")
	}
	if arguments, readable := argumentsOf(ret.Args); readable && !r.hasSecrets {
		r.masker = mask.New(j.patterns, ci.Request{}, arguments)
	}
	var evidence *evidence
	switch code := r.result.ReasonCode(); {
	case code == ci.CodeBusy:
		r.result.Status = ci.NotRun
	case !r.call.DryRun && (code != ci.CodeNoStates || !r.allowEmpty):
		evidence = j.evidenceOf(r) // before the states' ids are masked
	}
	w := store.Watched{Minion: ret.Minion, Function: ret.Function, Entry: r.entry()}
	if evidence != nil {
		r.maskFailures(evidence)
		w.Apply = evidence.apply
	}
	return w
}

func (j judge) hash(parts ...string) string {
	mac := hmac.New(sha256.New, j.key)
	mac.Write([]byte("fleet\x00" + strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:9])
}

func (j judge) evidenceOf(r judged) *evidence {
	e := &evidence{
		at: r.at, jid: r.ret.JID, work: j.hash(r.call.Arguments), named: r.call.SLS, filtered: r.call.Filtered,
		states: make([]stateResult, len(r.result.States)), hash: j.hash,
	}
	if r.call.Highstate {
		e.named = []string{highstate}
	} else if e.named == nil {
		e.named = []string{r.ret.Function + " " + j.hash(cmp.Or(r.call.Subject, r.call.Arguments))}
	}
	// failhard ends a run at its failure. Only the states that listen to others run after that.
	lastPassed := true
	for i, s := range r.result.States {
		e.states[i] = stateResult{sls: s.SLS, function: s.Function, id: s.ID, name: s.Name, passed: s.Status == ci.Passed}
		if !strings.HasPrefix(s.ID, "listener_") || !strings.HasSuffix(s.Function, ".mod_watch") {
			lastPassed = s.Status == ci.Passed
		}
	}
	e.complete = !r.mayBeStopped && len(r.result.States) > 0 && lastPassed
	if r.result.Status == ci.Passed {
		return e
	}
	reasons := verdict.FailuresBySLS(r.ret)
	if len(reasons) == 0 { // no state shows why, so none of them is believed
		reasons, e.states, e.complete = map[string]*ci.Reason{"": r.result.Reason}, nil, false
	}
	for _, sls := range slices.Sorted(maps.Keys(reasons)) {
		e.notApplied = e.notApplied || reasons[sls].Code == ci.CodeNotApplied
		keys := []string{sls}
		if sls == "" {
			keys = e.named
		}
		for _, key := range keys {
			e.failures = append(e.failures, store.Failure{
				Key: key, Work: e.work, Pending: e.notPassed(sls),
				Failure: ci.Failure{SLS: sls, Reason: *reasons[sls], Since: r.at, At: r.at, JID: r.ret.JID, Run: r.run},
			})
		}
	}
	return e
}
