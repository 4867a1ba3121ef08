package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// askableTargetTypes lists the target types that the master matches against cached data, and that a minion
// has a function match.TYPE for.
var askableTargetTypes = []string{"grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr", "compound"}

// isExact reports whether the master matches such a target by ids alone.
func isExact(targetType string) bool {
	return slices.Contains([]string{"", "glob", "pcre", "list"}, targetType)
}

// Unconfirmed gives the steps' jobs for which the master guessed minions that never showed the job.
// Each has those minions, which can be asked whether its target matches them.
func (t *Trace) Unconfirmed(ret wire.Return) []wire.Job {
	w, _ := walkThrough(t.req, ret, t, withoutResults)
	return w.unconfirmed
}

// Unmatched takes in that a minion is up, and says that the target of a job that Unconfirmed gave
// does not match it.
func (t *Trace) Unmatched(jid, minion string) {
	if job := t.jobs[jid]; job != nil {
		job.unmatched[minion] = true
	}
}

// dropUnmatched takes out the silent minions that deny the target, and notes those still to be asked.
// The work may itself change grains or pillar, so no denial counts from a minion that had the job
// or answered another with the same target.
func (s *stepSearch) dropUnmatched() {
	for _, job := range s.minionLists {
		if !slices.Contains(askableTargetTypes, job.targetType) {
			continue
		}
		var silent []string
		for id := range job.minions {
			if s.results[id].ReasonCode() != ci.CodeSilent || slices.Contains(s.trace.req.Expect.Minions, id) {
				continue
			}
			if !job.probed[id] && !s.trace.answeredOn(job)[id] {
				silent = append(silent, id)
			}
		}
		slices.Sort(silent)
		question := wire.Job{JID: job.jid, Target: job.target, TargetType: job.targetType}
		for _, id := range silent {
			switch {
			case !job.unmatched[id]:
				question.Minions = append(question.Minions, id)
			case s.needsListing:
				s.results[id] = Absent(id, ci.CodeUnverified.Because("It sent no return, and the target does not match it now. "+
					"Events were lost, so it is not known whether it had the job."))
			default:
				s.unmatched = append(s.unmatched, id)
				delete(s.results, id)
			}
		}
		if len(question.Minions) > 0 {
			s.unconfirmed = append(s.unconfirmed, question)
		}
	}
}
