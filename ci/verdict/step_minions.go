package verdict

import (
	"fmt"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// minionStep judges a salt.state or salt.function step from its minions' own returns.
func (w *walk) minionStep(s state, step *ci.Step) {
	search := w.search(s)
	defer search.markAbridgedUnverified(step)
	if search.announcement != nil {
		step.Target = search.announcement.target
	}
	if search.announcement != nil && search.announcement.ssh {
		w.sshStep(s, step, search)
		return
	}
	w.unconfirmed = append(w.unconfirmed, search.unconfirmed...)
	failed, unknown := w.recordMinions(s, step, search)
	w.warnOfMinions(step, search, failed)
	blamed := filter(search.unmatched, func(id string) bool { return search.named[id] })
	tested := slices.ContainsFunc(search.jobs, func(c *child) bool { return c.test })
	switch {
	case w.req.DryRun() && slices.ContainsFunc(search.jobs, func(c *child) bool { return c.listed && !c.test }):
		step.Status, step.Reason = ci.Failed, ci.CodeDryRunIgnored.Because(
			"It ran for real in a dry run: Salt published it without test=True. Remove test: False from the step.")
	case len(failed) > 0:
		step.Status, step.Reason = ci.Failed, notPassedOn(failed)
	case step.Status == ci.Failed && len(blamed) > 0:
		step.Reason = ci.CodeStateFailed.Because("Salt failed it for want of a return from %s, which its target does not match. "+
			"The master guesses such a target from cached data: refresh that, turn minion_data_cache on, or set expect_minions: False.", nameSome(blamed))
	case step.Status != ci.Passed: // Salt's own failure stands
	case tested && !w.req.DryRun() && step.Changed:
		step.Status, step.Reason = ci.Failed, ci.CodeNotApplied.Because("Its changes were only planned: remove test: True from the step.")
	case search.doubt != "":
		w.setUnverified(step, search.doubt)
	case len(unknown) > 0:
		w.setUnverified(step, "The own return of "+nameSome(idsOf(unknown))+" could not be found.")
	case step.Summary.Total == 0 && (search.announcement == nil || !search.announcement.missingIsFine):
		w.setUnverified(step, "No minion is known to have run it.")
	case tested && !w.req.DryRun():
		w.warn(step, "ran in test mode, and found nothing to change")
	}
}

// markAbridgedUnverified is for minions that are known only from an abridged return. allow.unverified takes
// Salt's word for them, but that was not read, and may show a failure.
func (s *stepSearch) markAbridgedUnverified(step *ci.Step) {
	var unread []string
	for id, result := range s.results {
		if isUnverified(result.Minion) && s.isAbridged(id) {
			unread = append(unread, id)
		}
	}
	if slices.Sort(unread); len(unread) > 0 && step.Status != ci.Failed {
		step.Status, step.Tolerated = ci.Unverified, false
		step.Reason = ci.CodeUnverified.Because("What %s returned is known only from the orchestration's return, of which the first 4 MiB are kept whole. "+
			"Check those minions by hand.", nameSome(unread))
	}
}

func notPassedOn(failed []ci.Minion) *ci.Reason {
	return ci.CodeMinionsFailed.SummingUp("It did not pass on %s. On %s: %s", nameSome(idsOf(failed)), failed[0].ID, messageOf(failed[0].Reason))
}

// warnOfMinions says where a step did less than it seems to have done.
func (w *walk) warnOfMinions(step *ci.Step, search *stepSearch, failed []ci.Minion) {
	if len(search.unmatched) > 0 {
		w.warn(step, "was expected by Salt's cached data on minions that say that its target does not match them: "+nameSome(search.unmatched))
	}
	hidden := filter(failed, func(m ci.Minion) bool { return search.shown[m.ID].Str == wire.Trimmed })
	if len(hidden) > 0 && step.Status == ci.Passed && step.Function == "salt.state" {
		w.warn(step, "shows only VALUE_TRIMMED for "+nameSome(idsOf(hidden))+", so allow_fail or fail_minions cannot be seen to cover that: use allow.failures")
	}
	if late := search.lateMinions(); len(late) > 0 && step.Status == ci.Failed {
		w.warn(step, "counts as failed on "+nameSome(late)+", because Salt stopped waiting before the return came: raise the step's timeout")
	}
	announced := search.announcement
	if announced == nil {
		return
	}
	if announced.failhard && step.Status == ci.Failed {
		w.warn(step, "failed with failhard: the steps after it, any clean-up too, never ran, and Salt does not list them")
	}
	if step.Summary.Total < announced.subset && search.doubt == "" {
		w.warn(step, fmt.Sprintf("asked for a subset of %d minions and got %d", announced.subset, step.Summary.Total))
	}
	if !announced.missingIsFine || step.Status != ci.Passed {
		return
	}
	for _, job := range search.jobs {
		lost := filter(slices.Sorted(maps.Keys(job.probed)), func(id string) bool { return search.results[id].Status == ci.NoReturn && !search.named[id] })
		if len(lost) > 0 {
			w.warn(step, "has expect_minions: False, which excused "+nameSome(lost)+": up when the job ran, so it may have begun the job, but it never returned")
		}
	}
}

// recordMinions records the step's minions, and gives those that did not pass and are not tolerated.
func (w *walk) recordMinions(s state, step *ci.Step, search *stepSearch) (failed, unknown []ci.Minion) {
	order := slices.Sorted(maps.Keys(search.results))
	minions := make([]ci.Minion, len(order))
	for i, id := range order {
		minions[i] = search.results[id].Minion
		if step.Status == ci.Passed && saltTolerated(s, search, minions[i]) {
			minions[i].Tolerate(ci.ToleranceStep)
		}
	}
	rules := w.req
	rules.Allow.Failures = ci.Amount{}
	failures, _ := tolerate(rules, slices.Clone(minions))
	for _, m := range failures {
		if m.Status != ci.NotRun {
			w.failures[m.ID] = true
		}
	}
	rules.Allow.Failures = w.allowedFailures
	if step.Status != ci.Passed {
		rules.Allow = ci.Allow{} // nothing rescues a step that Salt failed, so nothing is shown as tolerated
	}
	failed, unknown = tolerate(rules, minions)
	for i, id := range order {
		result := search.results[id]
		result.Minion, result.Step = minions[i], step.Number
		w.addResult(result)
	}
	for _, job := range search.jobs {
		step.JIDs = append(step.JIDs, job.jid)
	}
	step.Summary = ci.Summarize(minions)
	step.Changed = step.Summary.Changed > 0
	return failed, unknown
}

// saltTolerated infers allow_fail and fail_minions, which leave no trace: Salt passed the step
// although it shows this very failure.
func saltTolerated(s state, search *stepSearch, m ci.Minion) bool {
	shown, named := search.shown[m.ID]
	switch {
	case m.Status == ci.Passed || isUnverified(m) || m.ReasonCode() == ci.CodeStopped:
		return false
	case !named:
		return m.Status == ci.NoReturn && search.announcement != nil && search.announcement.missingIsFine
	case s.function == "salt.function":
		return shown.Raw == "false"
	}
	return showsFailure(shown)
}

// showsFailure knows the returns for which Salt fails a salt.state step. It passes other maps than
// state results, and a value that was trimmed may have been anything.
func showsFailure(shown wire.Value) bool {
	if abridged, ok := wire.AbridgedOf(shown); ok {
		return abridged.Failed
	}
	if !shown.IsObject() {
		return shown.Str != wire.Trimmed
	}
	for _, entry := range shown.ForEach {
		if entry.IsObject() && entry.Get("result").Raw == "false" {
			return true
		}
	}
	return isEmpty(shown)
}

// sshStep has only Salt's account to go by: salt-ssh publishes no job.
func (w *walk) sshStep(s state, step *ci.Step, search *stepSearch) {
	search.results = map[string]ci.Result{}
	for id := range search.shown {
		if result := search.judgeFromAccount(id); !isUnverified(result.Minion) || search.isAbridged(id) {
			search.results[id] = result
		}
	}
	if failed, _ := w.recordMinions(s, step, search); len(failed) > 0 {
		step.Status, step.Reason = ci.Failed, ci.CodeMinionsFailed.SummingUp("It did not pass on %s.", nameSome(idsOf(failed)))
	}
	w.warn(step, "ran over salt-ssh, so it is judged from Salt's own result")
}
