package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// A batch pings its target, then publishes waves: jobs with a list target, for the minions that
// answered. Only the ping lists the minions that should take part.

// isWave reports whether a job with a batch's call may be one of its waves. The waves of a
// test.ping step have the same call as its opening ping, which comes first.
func isWave(job *child, pings []*child) bool {
	return job.targetType == "list" && (len(pings) == 0 || job != pings[0])
}

func (s *stepSearch) findBatch() {
	pings := s.trace.onTarget(s.announcement, pingCall, s.when)
	waves := filter(s.when.of(s.trace.byCall[s.announcement.callKey]), func(c *child) bool { return isWave(c, pings) })
	// rest_tornado drops events without a gap. A job that only the listing has shows that it did.
	s.needsListing = s.needsListing || slices.ContainsFunc(slices.Concat(pings, s.wavesOnItsMinions(waves, pings)), func(c *child) bool { return !c.publishSeen })
	switch {
	case !s.needsListing:
		if len(pings) == 0 && (len(s.named) > 0 || !s.announcement.missingIsFine) {
			s.doubt = "It ran in batches, and the ping that lists its minions was not seen."
		}
	case !slices.ContainsFunc(pings, func(c *child) bool { return c.inListing }):
		s.doubt = "It ran in batches, events were lost meanwhile, and jobs.list_jobs did not give its jobs."
	case !s.lookUp(slices.Concat(pings, s.wavesOnItsMinions(waves, pings))):
		s.doubt = "It ran in batches, events were lost meanwhile, and the job cache did not give all of its jobs."
	}
	s.judgeBatch(pings, waves)
	if !s.needsListing && !s.step.succeeded() && !s.step.pending() {
		s.confirmAbsences(pings, waves)
	}
}

// confirmAbsences asks the job cache about the minions of a failed batch that seem not to have run
// it. Salt's account leaves out unchanged minions, so nothing else would show that their events were dropped.
func (s *stepSearch) confirmAbsences(pings, waves []*child) {
	reaching := byMinion(waves)
	for _, ping := range pings {
		for _, id := range s.trace.members(ping) {
			switch {
			case s.named[id]:
			case !ping.returned(id):
				s.want(ping.jid)
				s.seeksWaves = true // the listing is taken before any job is looked up
			case len(reaching[id]) == 0:
				s.seeksWaves = true
				// On 3008 the waves share a jid, which the listing shows with the target of only one.
				if len(s.jobs) > 0 {
					s.want(s.jobs[0].jid)
				}
			}
		}
	}
}

// wavesOnItsMinions gives the waves for any of the step's minions, so that no other job is looked up.
func (s *stepSearch) wavesOnItsMinions(waves, pings []*child) []*child {
	ours := func(id string) bool {
		return s.named[id] || slices.ContainsFunc(pings, func(ping *child) bool { return ping.returned(id) })
	}
	return filter(waves, func(c *child) bool {
		return c.listsAny(ours) || slices.ContainsFunc(c.sentTo, ours)
	})
}

// lookUp wants jobs from the job cache, and reports whether it has given them all.
func (s *stepSearch) lookUp(jobs []*child) bool {
	for _, job := range jobs {
		s.want(job.jid)
	}
	return !slices.ContainsFunc(jobs, func(c *child) bool { return !c.inCache })
}

func (s *stepSearch) judgeBatch(pings, waves []*child) {
	s.minionLists = pings
	reaching := byMinion(waves)
	for _, ping := range pings {
		for _, id := range ping.unknownIDs() {
			s.results[id] = Unknown(id)
		}
		for _, id := range s.trace.members(ping) {
			s.results[id] = Absent(id, ci.CodeSilent.Because("It did not answer the batch's opening ping, so Salt left it out: "+
				"check that its salt-minion runs and reaches the master."))
			if ping.returned(id) && !s.named[id] {
				s.judgeUnnamed(id, reaching[id])
			}
		}
	}
	taken := map[*child]bool{}
	for _, id := range slices.Sorted(maps.Keys(s.named)) {
		job := s.waveOf(id, reaching[id])
		s.lacksJobs = s.lacksJobs || !s.explains(id, reaching[id])
		if job == nil {
			s.results[id] = s.judgeFromAccount(id)
			s.doubt = cmp.Or(s.doubt, "It ran in batches, and its jobs were not seen or cannot be told from others that look the same.")
			continue
		}
		if s.results[id] = s.returnIn(job, id); !taken[job] {
			s.jobs, taken[job] = append(s.jobs, job), true
		}
	}
}

// pinged reports whether the batch's opening ping reached a minion.
func (s *stepSearch) pinged(id string) bool {
	return slices.ContainsFunc(s.minionLists, func(ping *child) bool { return ping.lists(id) || ping.returned(id) })
}

// explains reports whether the ping and one of a minion's waves fit what Salt says of it. Salt may
// show something else for a minion that failed.
func (s *stepSearch) explains(id string, waves []*child) bool {
	return s.pinged(id) && slices.ContainsFunc(waves, func(c *child) bool {
		return s.mayHavePingsUser(c) && (c.returns[id].Status != ci.Passed || !s.rulesOut(c, id))
	})
}

// byMinion gives the jobs that reached each minion.
func byMinion(jobs []*child) map[string][]*child {
	reaching := map[string][]*child{}
	for _, job := range jobs {
		for _, id := range job.reached() {
			reaching[id] = append(reaching[id], job)
		}
	}
	return reaching
}

// judgeUnnamed judges a minion that was up and that Salt's account of a batch leaves out. The account
// of a failed step leaves out unchanged minions too.
func (s *stepSearch) judgeUnnamed(id string, waves []*child) {
	switch {
	case len(waves) == 0 && s.doubt == "" && (!s.needsListing || !s.step.succeeded()):
		s.results[id] = ci.Result{Minion: ci.Minion{ID: id, Status: ci.NotRun, Reason: ci.CodeBlocked.Because("The batches ended before its turn.")}}
	case len(waves) == 0:
		s.results[id] = Absent(id, ci.CodeUnverified.Because("Salt does not name it, and whether its turn came is not known."))
	case len(waves) == 1 && s.hasPingsUser(waves[0]) && !s.step.succeeded() && !s.step.pending():
		s.results[id] = s.returnIn(waves[0], id)
	default:
		s.results[id] = Absent(id, ci.CodeUnverified.Because("Salt does not name it, and a job that looks like this step's reached it."))
	}
}

// hasPingsUser reports whether a wave was published by the same user as the batch's ping, if that
// was seen. Another user's wave may still be the step's, since the ping may be theirs too.
func (s *stepSearch) hasPingsUser(wave *child) bool {
	return len(s.minionLists) == 0 || slices.ContainsFunc(s.minionLists, func(ping *child) bool { return ping.user == wave.user })
}

// mayHavePingsUser compares only the users of events. In the job cache, a syndic replaces the job
// with its own copy, which may name another user.
func (s *stepSearch) mayHavePingsUser(wave *child) bool {
	return s.hasPingsUser(wave) || !wave.publishSeen || slices.ContainsFunc(s.minionLists, func(ping *child) bool { return !ping.publishSeen })
}

// waveOf picks the step's own among the waves that reached a minion. It trusts no return that Salt's
// account rules out, except a failure in the only wave of an announced step. Of several that are
// left it takes one only if they are alike in all that is judged, so that the choice does not matter.
func (s *stepSearch) waveOf(id string, waves []*child) *child {
	s.lookUp(filter(waves, func(c *child) bool { return !c.returned(id) }))
	if len(waves) != 1 || s.announcement == nil || waves[0].returns[id].Status == ci.Passed {
		waves = filter(waves, func(c *child) bool { return !s.rulesOut(c, id) })
	}
	if !slices.ContainsFunc(waves, s.mayHavePingsUser) {
		return nil
	}
	first := waves[0].returns[id]
	differs := func(c *child) bool {
		other, returned := c.returns[id]
		return !returned || len(s.trace.stops[c.jid]) > 0 || c.test != waves[0].test ||
			other.digest != first.digest || other.Status != first.Status || !sameRetcode(other.Retcode, first.Retcode)
	}
	if len(waves) > 1 && slices.ContainsFunc(waves, differs) {
		return nil
	}
	return waves[0]
}
