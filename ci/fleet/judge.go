package fleet

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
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
		r.describe(evidence)
		w.Apply = evidence.apply
	}
	return w
}

// argumentsOf decodes a job's arguments for the masker. salt-call passes `pillar={a: b}` on as it was typed.
func argumentsOf(args wire.Value) (all []any, readable bool) {
	for _, arg := range args.Array() {
		if name, value, _ := strings.Cut(arg.Str, "="); keywordName.MatchString(name) && value != "" {
			data, err := document.JSON([]byte(value))
			if err != nil && strings.Contains(value, ":") {
				return nil, false
			}
			all = append(all, map[string]any{name: []any{value, decoded(data)}})
		}
		all = append(all, decoded([]byte(arg.Raw)))
	}
	return all, args.IsArray()
}

var keywordName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// decoded keeps numbers as they were written. It gives nil for no JSON at all.
func decoded(data []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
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
	e.complete = !r.mayBeStopped && len(r.result.States) > 0
	lastPassed := true
	for i, s := range r.result.States {
		e.states[i] = stateResult{sls: s.SLS, function: s.Function, id: s.ID, name: s.Name, passed: s.Status == ci.Passed}
		if !strings.HasPrefix(s.ID, "listener_") || !strings.HasSuffix(s.Function, ".mod_watch") {
			lastPassed = s.Status == ci.Passed
		}
	}
	if e.complete = e.complete && lastPassed; r.result.Status == ci.Passed {
		return e
	}
	reasons := verdict.FailuresBySLS(r.ret)
	if len(reasons) == 0 { // no state shows why, so none of them is believed
		reasons, e.states, e.complete = map[string]*ci.Reason{"": r.result.Reason}, nil, false
	}
	for _, sls := range slices.Sorted(maps.Keys(reasons)) {
		e.planned = e.planned || reasons[sls].Code == ci.CodeNotApplied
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

// entry masks the result.
func (r *judged) entry() ci.HistoryEntry {
	entry := ci.HistoryEntry{
		At: r.at, Status: r.result.Status, Origin: r.origin, By: r.maskName(r.by), Work: r.work(), DryRun: r.call.DryRun,
		JID: r.ret.JID, Run: r.run, Counts: r.result.Counts,
	}
	switch {
	case r.masker == nil:
		entry.Reason = r.withheld(r.result.Reason)
	case r.result.Reason != nil || r.result.Counts.Changed > 0:
		r.masker.Result(&r.result)
		if entry.Reason = r.result.Reason; r.run == "" { // a run has its own
			entry.States = slices.DeleteFunc(slices.Clone(r.result.States), func(s ci.State) bool { return s.Status == ci.Passed && !s.Changed })
		}
	}
	return entry
}

// describe masks the failures, and names what each is about.
func (r *judged) describe(e *evidence) {
	for i := range e.failures {
		f := &e.failures[i]
		if r.masker == nil {
			f.Reason = *r.withheld(&f.Reason)
		} else {
			o := ci.Outcome{Minions: []ci.Minion{{Reason: &f.Reason}}}
			r.masker.Outcome(&o)
			f.Reason = *o.Minions[0].Reason
			failed := func(s ci.State) bool { return s.Status == ci.Failed && verdict.SLSName(s.SLS) == f.SLS }
			if i := slices.IndexFunc(r.result.States, failed); i >= 0 && f.SLS != "" {
				f.State = shortened(r.result.States[i].ID)
			}
		}
		if f.SLS = f.Key; !r.call.Highstate && r.call.SLS == nil && f.Key == e.named[0] {
			f.SLS = r.work()
		}
		f.SLS = r.maskName(f.SLS)
	}
}

// work says in a few words what ran.
func (r *judged) work() string {
	switch {
	case r.call.Highstate:
		return highstate
	case r.call.SLS != nil:
		return r.maskName("state " + strings.Join(r.call.SLS, ","))
	case r.masker == nil:
		return r.ret.Function
	}
	return r.maskName(strings.TrimSpace(r.ret.Function + " " + r.call.Subject))
}

// maskName lets the name of an SLS through where there is no masker, as a run's request does.
func (r *judged) maskName(name string) string {
	if r.masker != nil {
		name = r.masker.Text(name)
	}
	return shortened(name)
}

// shortened is for a name, which may be a whole script.
func shortened(masked string) string {
	return mask.Shorten(ci.Minion{Reason: &ci.Reason{Message: masked}}).Reason.Message
}

// withheld keeps only the code of a reason.
func (r *judged) withheld(reason *ci.Reason) *ci.Reason {
	switch {
	case reason == nil:
		return nil
	case r.run != "":
		return reason.Code.Because("It failed in run %s, whose report has the cause. That run has secrets which only it can mask.", r.run)
	case r.hasSecrets:
		return reason.Code.Because("It failed while an orchestration with secrets was running, and may be a step of that, so its text is not kept. "+
			"See that run's report, or judge job %s with `saltproof run --jid`.", r.ret.JID)
	}
	return reason.Code.Because("Its text is not kept, as the arguments of job %s could not be searched for secrets. See the master's job cache.", r.ret.JID)
}
