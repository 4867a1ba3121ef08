package fleet

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/ci/verdict"
)

// mostPending bounds the states that a failure remembers. With more, only its whole SLS can end it.
const mostPending = 50

// wholeSLS, among the hashes of a failure's pending states, says that no single state can end it.
const wholeSLS = ""

// evidence is what one real result shows.
type evidence struct {
	at        time.Time
	jid, work string
	named     []string // the keys of what it was asked to apply
	states    []stateResult
	failures  []store.Failure

	complete   bool // it ran to its end, so a state that it lacks was not part of it
	filtered   bool // it was asked to leave states out
	notApplied bool // Salt ran in test mode, unasked

	hash func(...string) string
}

type stateResult struct {
	sls, function, id, name string
	passed                  bool
}

func (e *evidence) hashOf(s stateResult) string { return e.hash(s.function, s.id, s.name) }

// notPassed gives the pending states of a new failure.
func (e *evidence) notPassed(sls string) (hashes []string) {
	for _, s := range e.states {
		if !s.passed && verdict.SLSName(s.sls) == sls {
			hashes = append(hashes, e.hashOf(s))
		}
	}
	if sls == "" || len(hashes) > mostPending {
		return []string{wholeSLS}
	}
	return hashes
}

// apply changes a minion's standing by the result.
func (e *evidence) apply(s *store.Standing) {
	before := s.Failures
	s.Failures = nil
	for _, f := range before {
		f.Pending = e.stillPending(f)
		if len(f.Pending) > 0 {
			s.Failures = append(s.Failures, f)
		}
	}
	for _, f := range e.failures {
		same := func(other store.Failure) bool { return other.Key == f.Key }
		if i := slices.IndexFunc(before, same); i >= 0 && before[i].Since.Before(f.Since) {
			f.Since = before[i].Since
		}
		if i := slices.IndexFunc(s.Failures, same); i >= 0 {
			s.Failures[i] = merge(s.Failures[i], f)
		} else {
			s.Failures = append(s.Failures, f)
		}
	}
	wasFailing, isFailing := len(before) > 0, len(s.Failures) > 0
	wasStale := e.at.Sub(s.LastSeen) > DefaultStaleAfter
	if wasFailing != isFailing || !isFailing && wasStale {
		s.Since = e.at
	}
	if e.at.After(s.LastSeen) {
		s.LastSeen = e.at
	}
}

// stillPending gives the states of an earlier failure that the result says nothing of.
func (e *evidence) stillPending(f store.Failure) []string {
	// Two machines with one id both answer a job, and the pass of one must not hide the other's failure.
	if e.notApplied || !e.at.After(f.At) || e.jid == f.JID {
		return f.Pending
	}
	var own []stateResult
	for _, s := range e.states {
		if verdict.SLSName(s.sls) == f.Key {
			own = append(own, s)
		}
	}
	// A complete run of the same work ends the failure even without its SLS, which may have been renamed or taken out of the top file.
	ranWholeSLS := !e.filtered && (own != nil || slices.Contains(e.named, f.Key))
	if e.complete && (e.work == f.Work || ranWholeSLS) {
		return nil
	}
	ran := map[string]bool{}
	for _, s := range own {
		ran[e.hashOf(s)] = true // if it failed again, it is in the new failure
	}
	// Once the same work renders again, the state at which it now fails says more than the old error.
	ran[wholeSLS] = e.work == f.Work && f.Reason.Code == ci.CodeRenderError && len(e.failures) > 0 && len(e.states) > 0
	return slices.DeleteFunc(slices.Clone(f.Pending), func(hash string) bool { return ran[hash] })
}

// merge joins two failures of one SLS, neither of which covers the other. The later one is shown.
func merge(a, b store.Failure) store.Failure {
	if b.At.Before(a.At) {
		a, b = b, a
	}
	b.Pending = sortedSet(slices.Concat(a.Pending, b.Pending))
	if len(b.Pending) > mostPending {
		b.Pending = []string{wholeSLS}
	}
	if a.Work != b.Work {
		b.Work = ""
	}
	return b
}

func sortedSet(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
