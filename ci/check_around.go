package ci

import (
	"regexp"
	"slices"
)

// The checks of the requests around the work: before_wave, after_wave, rollback and finally.

var (
	// No request around the work may have these.
	onlyForTheRun = slices.Concat(aroundFields, []string{"approval", "approval_wait", "retry_of"})
	// Neither before_wave nor after_wave may have these.
	notForOneWave = []string{"batch", "batch_wait", "canary", "subset", "require_up", "refresh", "check_idempotent", "await_restart", "expect.files"}
	// A request that runs on the work's minions, having no target of its own, may not have these.
	needsOwnTarget = []string{"target_type", "subset", "expect.minions", "expect.min_minions"}
)

// checkAround checks r as that field of parent, which is nil for the run's own request. It makes r a
// dry run if parent is one.
func (r *Request) checkAround(parent *Request, field string, given fieldSet, takesMinions bool) *FieldError {
	forOneWave := field == FieldBeforeWave || field == FieldAfterWave
	switch {
	case given["retry_for"] && !forOneWave:
		return refuse("retry_for", "belongs inside before_wave or after_wave")
	case parent == nil:
		return nil
	case given["lock"]:
		return refuse("lock", "%s runs under its request's lock; set lock there", field)
	case given.firstOf(onlyForTheRun...) != "":
		return refuse(given.firstOf(onlyForTheRun...), "is for the run's own request, and not for its %s", field)
	case forOneWave && given.firstOf(notForOneWave...) != "":
		return refuse(given.firstOf(notForOneWave...), "does not fit %s, which is one job for each wave", field)
	case r.Kind == KindJob:
		return refuse("kind", "%s must start work, and a job only judges what something else started", field)
	case takesMinions && !parent.Kind.Targeted():
		return refuse("target", "is needed: only a request with a target has minions to pass on to its %s", field)
	case takesMinions && given.firstOf(needsOwnTarget...) != "":
		return refuse(given.firstOf(needsOwnTarget...), "needs a target in %s; without one it runs on the work's own minions", field)
	case takesMinions && forOneWave && given.firstOf("allow.missing", "allow.failures") != "":
		return refuse(given.firstOf("allow.missing", "allow.failures"), "belongs in the run's own request, whose minions %s runs on", field)
	case !parent.DryRun() || !slices.Contains(stateKinds, r.Kind):
		return nil
	case given["test"] && !r.Test:
		return refuse("test", "the %s of a dry run must be a dry run too; leave test out", field)
	}
	r.Test = true
	return nil
}

var plainID = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@+:-]*$`)

// checkListedIDs keeps a list target from carrying free text into the pillar key saltproof, which a
// caller may not be allowed to set. A listed id need not be that of a minion.
func (r *Request) checkListedIDs(given fieldSet) *FieldError {
	if given.firstOf(FieldBeforeWave, FieldAfterWave, FieldRollback) == "" {
		return nil
	}
	for i, id := range r.Listed() {
		if !plainID.MatchString(id) {
			return refuse("target", "with before_wave, after_wave or rollback, a listed id may have only letters, digits and _.@+:- "+
				"since their states get it, and id %d has more; use a glob for it", i+1)
		}
	}
	return nil
}
