package ci

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	maxDuration = 24 * time.Hour
	maxName     = 255 // bytes of a name, a lock, an SLS or a minion id
	maxURL      = 2048
)

var (
	stateKinds    = []Kind{KindState, KindHighstate, KindOrchestration}
	targetedKinds = []Kind{KindState, KindHighstate, KindFunction}
	callKinds     = []Kind{KindFunction, KindRunner}
	startedKinds  = []Kind{KindState, KindHighstate, KindOrchestration, KindFunction, KindRunner}
	minionKinds   = []Kind{KindState, KindHighstate, KindOrchestration, KindFunction, KindJob}
)

// kindsOfField gives the kinds that may have a field. A field that is not here fits every kind.
var kindsOfField = map[string][]Kind{
	"target": targetedKinds, "target_type": targetedKinds,
	"sls":    {KindState, KindOrchestration},
	"pillar": stateKinds, "saltenv": stateKinds, "pillarenv": stateKinds, "exclude": stateKinds,
	"test":     {KindState, KindHighstate, KindOrchestration, KindJob},
	"function": callKinds, "args": callKinds, "kwargs": callKinds, "expect.returns": callKinds,
	"jid":            {KindJob},
	"expect.minions": minionKinds, "expect.min_minions": minionKinds,
	"expect.no_changes": stateKinds, "expect.ignore_changes": stateKinds, "expect.files": stateKinds,
	"batch": targetedKinds, "canary": targetedKinds, "batch_wait": targetedKinds, "subset": targetedKinds,
	"require_up": targetedKinds, "busy_wait": targetedKinds,
	"refresh":          {KindState, KindHighstate, KindOrchestration, KindFunction},
	"check_idempotent": {KindState, KindHighstate}, "await_restart": {KindState, KindHighstate},
	"before_wave": targetedKinds, "after_wave": targetedKinds, "retry_of": targetedKinds,
	"lock": startedKinds, "rollback": startedKinds, "finally": startedKinds,
	"approval": startedKinds, "approval_wait": startedKinds,
}

// check finds the first thing wrong with a decoded request, and tidies its target.
func (r *Request) check(given fieldSet, takesMinions bool) *FieldError {
	return cmp.Or(
		oneOf("kind", string(r.Kind), "state", "highstate", "orchestration", "function", "runner", "job"),
		r.checkFieldsFitKind(given),
		r.checkTarget(takesMinions),
		r.checkStates(given),
		r.checkCall(),
		r.checkJID(),
		r.checkTimes(given),
		r.checkRollout(given),
		r.checkRestart(given),
		r.checkApproval(given),
		r.checkVerdict(),
		r.checkFiles(given),
		r.checkLabels(given),
	)
}

func (r *Request) checkFieldsFitKind(given fieldSet) *FieldError {
	for _, field := range sortedKeys(given) {
		kinds, limited := kindsOfField[field]
		if !limited || slices.Contains(kinds, r.Kind) {
			continue
		}
		if slices.Contains(callKinds, r.Kind) && slices.Contains([]string{"test", "pillar", "saltenv", "pillarenv"}, field) {
			return refuse(field, "does not fit kind %s; if the function takes it, put it in kwargs", r.Kind)
		}
		names := make([]string, len(kinds))
		for i, kind := range kinds {
			names[i] = string(kind)
		}
		current := string(r.Kind)
		if !given["kind"] {
			current += " (the default)"
		}
		return refuse(field, "does not fit kind %s; it is for kind %s", current, strings.Join(names, ", "))
	}
	return nil
}

func (r *Request) checkTimes(given fieldSet) *FieldError {
	for _, t := range []struct {
		field     string
		value     time.Duration
		mayBeZero bool
	}{
		{"timeout", time.Duration(r.Timeout), false},
		{"silence", time.Duration(r.Silence), false},
		{"batch_wait", time.Duration(r.BatchWait), true},
		{"busy_wait", r.BusyLimit(), true},
		{"retry_for", time.Duration(r.RetryFor), true},
		{"await_restart.within", time.Duration(r.AwaitRestart.Within), false},
	} {
		if t.value > maxDuration {
			return refuse(t.field, "is over the limit of 24h")
		}
		if given[t.field] && t.value == 0 && !t.mayBeZero {
			return refuse(t.field, "must be more than zero; leave it out for the default")
		}
	}
	if given["on_timeout"] {
		return oneOf("on_timeout", r.OnTimeout, "leave", "stop")
	}
	return nil
}

func (r *Request) checkVerdict() *FieldError {
	if len(r.Expect.IgnoreChanges) > 0 && !r.Expect.NoChanges && !r.CheckIdempotent {
		return refuse("expect.ignore_changes", "has no effect without expect.no_changes or check_idempotent")
	}
	for i, id := range r.Expect.Minions {
		if err := checkText(at("expect.minions", i), id, maxName, true); err != nil {
			return err
		}
		if strings.ContainsAny(id, "*?,") {
			return refuse(at("expect.minions", i), "must be one minion id, not a glob or a list")
		}
	}
	return cmp.Or(checkGlobs("expect.ignore_changes", r.Expect.IgnoreChanges), checkGlobs("allow.missing", r.Allow.Missing))
}

func checkGlobs(field string, globs []string) *FieldError {
	for i, glob := range globs {
		if err := CheckGlob(glob); err != nil {
			return refuse(at(field, i), `must be a glob such as "web*": %v`, err)
		}
	}
	return nil
}

func (r *Request) checkLabels(given fieldSet) *FieldError {
	return cmp.Or(
		checkText("name", r.Name, maxName, false),
		checkText("lock", r.Lock, maxName, given["lock"]),
		r.Source.Check(),
	)
}

// Check says why a request could not have this source, or gives nil.
func (s Source) Check() *FieldError {
	return cmp.Or(
		checkText("source.url", s.URL, maxURL, false),
		checkText("source.project", s.Project, maxURL, false),
		checkText("source.ref", s.Ref, maxURL, false),
		checkText("source.commit", s.Commit, maxName, false),
		checkText("source.user", s.User, maxName, false),
	)
}

const emptyAdvice = "is empty; is a CI variable unset?"

// checkText checks one line of text.
func checkText(field, text string, limit int, required bool) *FieldError {
	switch {
	case required && strings.TrimSpace(text) == "":
		return refuse(field, emptyAdvice)
	case len(text) > limit:
		return refuse(field, "is over the limit of %d bytes", limit)
	case strings.ContainsFunc(text, unicode.IsControl):
		return refuse(field, "must be one line, without control characters")
	}
	return nil
}

// oneOf checks a field that takes one of a few words.
func oneOf(field, value string, known ...string) *FieldError {
	meant := Nearest(value, known)
	switch {
	case meant == "":
		return refuse(field, "must be one of %s", strings.Join(known, ", "))
	case meant != value:
		return refuse(field, "must be one of %s; did you mean %q?", strings.Join(known, ", "), meant)
	}
	return nil
}
