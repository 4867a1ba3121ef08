package verdict

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// evidence is what is known of the minions of a salt.state or salt.function step.
type evidence struct {
	results map[string]ci.Result
	jobs    []*child
	doubt   string // why the list of minions may not be whole
}

// stepSearch finds one step's evidence in a trace.
type stepSearch struct {
	trace  *Trace
	step   state
	start  *start // nil if its announcement was missed
	when   span
	shown  map[string]wire.Value // Salt's own account, in changes.ret
	named  map[string]bool
	wanted []string // jobs to ask the job cache for
	evidence
}

// startOf pairs a step with its announcement. A step's start is a time of day in the master's zone
// and an event's is UTC, so they are compared within the quarter hours by which zones differ.
func (t *Trace) startOf(step state, taken map[*start]bool) (found *start, when span) {
	began, err := time.Parse("15:04:05.999999", step.startTime)
	if err != nil {
		return nil, span{}
	}
	const zones = 15 * time.Minute
	took := time.Duration(step.durationMS * float64(time.Millisecond))
	var lag time.Duration
	for _, s := range t.starts {
		if taken[s] || "salt."+s.kind != step.function || s.name != step.name {
			continue
		}
		after := (s.at.Sub(s.at.Truncate(zones)) - began.Sub(began.Truncate(zones)) + zones) % zones
		better := found == nil || after < lag
		if found != nil && strings.HasPrefix(step.comment, retriedPrefix) {
			better = after > lag // only the last attempt counts
		}
		if after <= took && better {
			found, lag = s, after
		}
	}
	if found == nil {
		return nil, span{}
	}
	taken[found] = true
	return found, span{found.at, found.at.Add(took - lag)}
}

func (s *stepSearch) find() {
	s.results, s.named = map[string]ci.Result{}, s.names()
	switch {
	case s.start != nil && s.start.batch:
		s.findBatch()
	case s.step.jid != "":
		s.take(s.step.jid)
	case s.start == nil:
		s.doubt = "It names no job, and its events were not seen."
	default:
		s.findUnnamed()
	}
	// Whoever Salt names took part, whatever else is known.
	for id := range s.named {
		if _, known := s.results[id]; !known {
			s.results[id] = s.hearsay(id)
		}
	}
}

// take uses a job that is known to be the step's.
func (s *stepSearch) take(jid string) {
	job := s.trace.jobs[jid]
	if job == nil || !job.listed {
		s.doubt = "Its job " + jid + " is in neither the events nor the job cache."
		s.want(jid)
	}
	if job == nil {
		return
	}
	s.jobs = append(s.jobs, job)
	if job.unswept {
		s.doubt = "Salt could only guess its minions, and they could not be asked."
	}
	for _, id := range job.stragglers {
		s.results[id] = Absent(id, ci.CodeUnverified.Because("It was still working on the step when the orchestration ended: "+
			"Salt's cached data did not match it, so Salt did not wait for it."))
	}
	for _, id := range job.missing {
		s.results[id] = Unknown(id)
	}
	for _, id := range union(job.minions, slices.Collect(maps.Keys(job.returns))) {
		s.results[id] = s.returnIn(job, id)
	}
}

func (s *stepSearch) want(jid string) {
	if job := s.trace.jobs[jid]; job == nil || !job.cached {
		s.wanted = append(s.wanted, jid)
	}
}

func (s *stepSearch) returnIn(job *child, id string) ci.Result {
	if answer, ok := job.returns[id]; ok {
		return answer.Result
	}
	s.want(job.jid)
	if shown, isShown := s.shown[id]; isShown && isSilence(shown) || !s.named[id] {
		return Silent(id)
	}
	// It did answer Salt, and its return was lost on the way here.
	if result := s.hearsay(id); result.Status != ci.Passed {
		return result
	}
	return notFound(id)
}

// isSilence knows what Salt shows for a minion that did not return.
func isSilence(shown wire.Value) bool {
	return shown.Raw == "false" || shown.Raw == "{}" || strings.HasPrefix(shown.Str, "Minion did not return")
}

// hearsay judges a minion from Salt's account alone, which can prove a failure but lacks exit codes.
func (s *stepSearch) hearsay(id string) ci.Result {
	if shown, ok := s.shown[id]; ok {
		function := s.step.name
		if s.step.function == "salt.state" {
			function = "state.sls"
		}
		if shown.Raw == "false" && s.step.function == "salt.state" {
			return Silent(id)
		}
		return Minion(s.trace.req, wire.Return{Minion: id, Function: function, Value: shown})
	}
	return notFound(id)
}

func notFound(id string) ci.Result {
	return Absent(id, ci.CodeUnverified.Because("Salt says that it answered, but its own return could not be found."))
}

// names gives the minions that Salt says took part. It names the unchanged ones only in its comment.
func (s *stepSearch) names() map[string]bool {
	ids := slices.Collect(maps.Keys(s.shown))
	lastAttempt := s.step.comment[strings.LastIndex(s.step.comment, "\n")+1:]
	if _, unchanged, ok := strings.Cut(lastAttempt, " No changes made to "); ok && s.step.function == "salt.state" {
		unchanged, _, _ = strings.Cut(unchanged, "  The state would be retried") // what a dry run adds for retry
		ids = append(ids, strings.Split(strings.TrimSuffix(unchanged, "."), ", ")...)
	}
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// findUnnamed handles a plain step with no jid: nothing matched, or its first minion was silent.
func (s *stepSearch) findUnnamed() {
	jobs := slices.DeleteFunc(s.trace.during(s.start.call, s.when), func(c *child) bool {
		return !s.start.subset && !s.sameTarget(c)
	})
	switch {
	case len(jobs) > 1:
		s.doubt = "Several jobs that look like it ran at the same time."
	case s.trace.interrupted(s.when):
		s.doubt = "It names no job, and the event stream broke while it ran."
	case len(jobs) == 1:
		s.take(jobs[0].jid)
	case len(s.named) > 0:
		s.doubt = "It names no job, and none was seen."
	}
}

func (s *stepSearch) sameTarget(job *child) bool {
	// A nodegroup reaches the bus expanded, so there is nothing to compare.
	return job.target == s.start.target || s.start.targetType == "nodegroup" || strings.Contains(s.start.target, "N@")
}

// findBatch handles a batch, whose minions are listed only by its opening ping.
func (s *stepSearch) findBatch() {
	pings := slices.DeleteFunc(s.trace.during(pingCall, s.when), func(c *child) bool { return !s.sameTarget(c) })
	jobs := s.trace.during(s.start.call, s.when)
	if s.trace.interrupted(s.when) {
		s.doubt = "It ran in batches, and the event stream broke meanwhile."
	} else if len(pings) == 0 && (len(s.named) > 0 || !s.start.missingIsFine) {
		s.doubt = "It ran in batches, and the ping that lists its minions was not seen."
	}
	for _, ping := range pings {
		for _, id := range ping.missing {
			s.results[id] = Unknown(id)
		}
		for _, id := range union(ping.minions, slices.Collect(maps.Keys(ping.returns))) {
			s.results[id] = Absent(id, ci.CodeSilent.Because("It did not answer the batch's opening ping, so Salt left it out: "+
				"check that its salt-minion runs and reaches the master."))
			if _, up := ping.returns[id]; up && !s.named[id] {
				s.unnamed(id, jobs)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.named)) {
		if job := s.jobOf(id, jobs); job != nil {
			s.results[id] = s.returnIn(job, id)
		} else {
			s.results[id] = s.hearsay(id)
			s.doubt = "It ran in batches, and its jobs were not seen or cannot be told from others that look the same."
		}
	}
}

// unnamed judges a minion that was up and that Salt's account of a batch leaves out. The account
// of a failed step leaves out unchanged minions too.
func (s *stepSearch) unnamed(id string, jobs []*child) {
	switch reached := reaching(id, jobs); {
	case len(reached) == 0:
		s.results[id] = ci.Result{Minion: ci.Minion{ID: id, Status: ci.NotRun, Reason: ci.CodeBlocked.Because("The batches ended before its turn.")}}
	case len(reached) == 1 && !s.step.succeeded() && !s.step.pending():
		s.results[id] = s.returnIn(reached[0], id)
	default:
		s.results[id] = Absent(id, ci.CodeUnverified.Because("Salt does not name it, and a job that looks like this step's reached it."))
	}
}

func reaching(id string, jobs []*child) []*child {
	return slices.DeleteFunc(slices.Clone(jobs), func(c *child) bool {
		_, found := slices.BinarySearch(c.minions, id)
		return !found
	})
}

// jobOf finds the batch job that reached a minion. Among several it trusts only one whose return
// is the very one that Salt shows.
func (s *stepSearch) jobOf(id string, jobs []*child) *child {
	jobs = reaching(id, jobs)
	if shown, ok := s.shown[id]; ok && len(jobs) > 1 {
		digest := digestOf(shown.Value())
		jobs = slices.DeleteFunc(jobs, func(c *child) bool {
			answer, returned := c.returns[id]
			return returned && answer.digest != digest
		})
	}
	if len(jobs) != 1 {
		return nil
	}
	if !slices.Contains(s.jobs, jobs[0]) {
		s.jobs = append(s.jobs, jobs[0])
	}
	return jobs[0]
}
