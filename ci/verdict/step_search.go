package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// evidence is what is known of the minions of a salt.state or salt.function step.
type evidence struct {
	results     map[string]ci.Result
	jobs        []*child
	minionLists []*child // the jobs that say who should take part
	unmatched   []string // listed, but the target does not match them
	doubt       string   // why the list of minions may not be whole

	wanted       []string // jobs to ask the job cache for
	needsListing bool
	lacksJobs    bool       // Salt's account shows a ping or a wave that the events do not
	seeksWaves   bool       // the listing may show a wave whose events were dropped
	unconfirmed  []wire.Job // silent minions to ask whether the target matches them
}

// stepSearch finds one step's evidence in a trace. Salt's account of the step says what to look for.
type stepSearch struct {
	trace *index
	account
	announcement *announcement // nil if its announcement was missed
	when         span          // with an announcement
	windows      []span        // without: each stretch of time in which it may have run
	evidence
}

func (s *stepSearch) find() {
	s.results = map[string]ci.Result{}
	s.needsListing = s.needsListing || s.announcement == nil || s.trace.interrupted(s.when)
	switch {
	case s.announcement != nil && s.announcement.batch:
		s.findBatch()
	case s.step.jid != "":
		s.useJob(s.step.jid)
	case s.announcement == nil:
		s.findUnannounced()
	default:
		s.findWithoutJID()
	}
	// Whoever Salt names took part, whatever else is known.
	for id := range s.named {
		if _, known := s.results[id]; !known {
			s.results[id] = s.judgeFromAccount(id)
		}
	}
	s.dropUnmatched()
	if s.step.comment == wire.Trimmed && s.step.function == "salt.state" {
		s.markSilentUnverified()
	}
}

// markSilentUnverified is for a step whose comment was trimmed. That alone names the minions that answered
// and changed nothing, so only the job cache can tell a silent minion from a return that was lost.
func (s *stepSearch) markSilentUnverified() {
	if len(s.results) == 0 {
		s.doubt = cmp.Or(s.doubt, "Salt trimmed its list of minions to fit max_event_size, and no job of it was seen.")
	}
	var silent []string
	for id, result := range s.results {
		if result.ReasonCode() == ci.CodeSilent && !s.named[id] {
			silent = append(silent, id)
		}
	}
	if len(silent) == 0 || s.lookUp(slices.Concat(s.minionLists, s.jobs)) {
		return
	}
	for _, id := range silent {
		s.results[id] = Absent(id, ci.CodeUnverified.Because("No return of it was seen. Whether it answered Salt is not known: "+
			"Salt trimmed the step's comment to fit max_event_size, and the job cache did not give the job's minions."))
	}
}

// useJob uses a job that is known to be the step's.
func (s *stepSearch) useJob(jid string) {
	job := s.trace.jobs[jid]
	if job == nil || !job.listed {
		s.doubt = "Its job " + jid + " is in neither the events nor the job cache."
		s.want(jid)
	}
	if job == nil {
		return
	}
	if s.trace.interrupted(s.when) && s.announcement != nil {
		s.want(jid) // a syndic's list may have been lost
	}
	s.jobs, s.minionLists = append(s.jobs, job), append(s.minionLists, job)
	if job.sweepFailed {
		s.doubt = "Salt could only guess its minions, and they could not be asked."
	}
	if job.returnMayBeLost {
		s.want(jid)
	}
	for _, id := range job.stragglers {
		s.results[id] = Absent(id, ci.CodeUnverified.Because("It was still working on the step when the orchestration ended: "+
			"Salt's cached data did not match it, so Salt did not wait for it."))
	}
	for _, id := range job.unknownIDs() {
		s.results[id] = Unknown(id)
	}
	for _, id := range s.trace.members(job) {
		s.results[id] = s.returnIn(job, id)
	}
}

// want notes that the job cache is to be asked for a job, unless it has been.
func (s *stepSearch) want(jid string) {
	if job := s.trace.jobs[jid]; job == nil || !job.cacheAsked {
		s.wanted = append(s.wanted, jid)
	}
}

// returnIn gives a minion's result in a job of the step's.
func (s *stepSearch) returnIn(job *child, id string) ci.Result {
	answer, returned := job.returns[id]
	if !returned || answer.trimmed {
		s.want(job.jid)
	}
	if result, stopped := s.trace.stopped(job, id); stopped {
		return result
	}
	if returned {
		return answer.Result
	}
	if shown, isShown := s.shown[id]; isShown && showsNoReturn(shown) || !s.named[id] {
		return Silent(id)
	}
	// It did answer Salt, and its return was lost on the way here.
	if result := s.judgeFromAccount(id); result.Status != ci.Passed {
		return result
	}
	return notFound(id)
}

// judgeFromAccount judges a minion from Salt's account alone, which can prove a failure but lacks exit codes.
func (s *stepSearch) judgeFromAccount(id string) ci.Result {
	shown, isShown := s.shown[id]
	abridged, isAbridged := wire.AbridgedOf(shown)
	switch isState := s.step.function == "salt.state"; {
	case isState && shown.Raw == "false":
		return Silent(id)
	case isState && abridged.Failed:
		return ci.Result{Minion: ci.Minion{ID: id, Status: ci.Failed, Reason: ci.CodeStateFailed.Because(
			"Salt shows a failure on it, in a part of the orchestration's return that was too long to keep. See the minion's log.")}}
	case !isShown || isAbridged:
		return notFound(id)
	}
	return Minion(s.trace.req, wire.Return{Minion: id, Function: s.functions()[0], Value: shown})
}

// lateMinions gives the minions that passed, and that Salt blames and shows as silent. It gives up on a
// minion that does not answer one probe within gather_job_timeout.
func (s *stepSearch) lateMinions() (late []string) {
	blamed := s.blamed()
	if s.step.comment == wire.Trimmed && s.step.function == "salt.state" {
		blamed = slices.Collect(maps.Keys(s.shown))
	}
	for _, id := range blamed {
		if s.shown[id].Raw == "false" && s.results[id].Status == ci.Passed {
			late = append(late, id)
		}
	}
	slices.Sort(late)
	return late
}

func notFound(id string) ci.Result {
	return Absent(id, ci.CodeUnverified.Because("Salt says that it answered, but its own return could not be found."))
}

// findWithoutJID handles a plain step with no jid: nothing matched, or its first minion was silent.
func (s *stepSearch) findWithoutJID() {
	jobs := s.when.of(s.trace.byCall[s.announcement.callKey])
	if s.announcement.subset == 0 {
		jobs = s.trace.onTarget(s.announcement, s.announcement.callKey, s.when)
	}
	switch {
	case len(jobs) > 1:
		s.doubt = "Several jobs that look like it ran at the same time."
	case s.trace.interrupted(s.when) && (len(jobs) == 0 || !jobs[0].inListing):
		s.doubt = "It names no job, and the event stream broke while it ran."
	case len(jobs) == 1:
		s.useJob(jobs[0].jid)
	case len(s.named) > 0:
		s.doubt = "It names no job, and none was seen."
	}
}
