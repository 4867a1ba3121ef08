package job

import (
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// syndicCheck finds out which syndics pass jobs on. A syndic sends no list if nothing below it
// matches, just as if it were down. So each is sent a probe to a target type that every master
// matches with all its keys, and no minion with anything. A syndic passes events up in order, so
// once its list for that probe has come, so has its list for the job.
type syndicCheck struct {
	check                *Question
	checks               int
	checked, checkFailed bool
	syndicsUp            []string
	syndicsSilent        []string
}

func (j *Job) needsSyndicCheck() bool {
	return !j.checked && j.unlisted.Syndics && (j.target.List == nil || !j.listsKnown) && !j.noMatch
}

// observeSyndic notes that a syndic is up, and stops awaiting it: the master lists its key like a
// minion's, but it runs no job. A minion of the same name is awaited again if it shows the job.
func (j *Job) observeSyndic(r *exchange.Round, event wire.Event) {
	if event.Kind == wire.SyndicJobNew && !slices.Contains(j.syndicsUp, event.Syndic()) {
		j.unlisted.Syndics, j.syndicsUp = true, append(j.syndicsUp, event.Syndic())
		j.dropSyndics(r)
	}
}

func (j *Job) dropSyndics(r *exchange.Round) {
	for _, id := range j.syndicsUp {
		if j.mayDrop(id) {
			j.drop(r, id)
			r.Warn("Salt lists the syndic " + id + " among the minions, and it was not awaited. If a minion has that id too, name it in expect.minions.")
		}
	}
}

func (j *Job) advanceSyndicCheck(r *exchange.Round) {
	if !j.surveyed || !j.needsSyndicCheck() {
		return
	}
	if j.check == nil {
		j.check = &Question{
			Call: exchange.Call{Target: exchange.Target{Pattern: "*", Type: "compound_pillar_exact"}, Function: findJob, Args: []any{j.record.JID}},
			Wait: max(answerWait, j.config.Silence), Linger: syndicWait, OfSyndics: true,
		}
	}
	if !j.check.Advance(r) {
		return
	}
	j.checks++
	if j.checked = j.check.Failure == nil || j.check.Forbidden || j.checks == ProbesMissed; j.checked {
		j.checkFailed = j.check.Failure != nil
		mayBeMissing := ci.CompileGlobs(j.config.MayBeMissing)
		j.syndicsSilent = slices.DeleteFunc(j.check.Unanswered(), mayBeMissing.Match)
	}
	j.check = nil
	r.WakeAt(r.Now)
}

// silentSyndics is why the job proves nothing if a syndic that is known to exist did not answer.
func (j *Job) silentSyndics() *ci.Reason {
	if len(j.syndicsSilent) == 0 {
		return nil
	}
	return ci.CodeOutcomeUnknown.Because("The syndic %s did not answer, so it is not known which minions below it match the target, or whether "+
		"they got the job. Check that its salt-syndic runs, or name it in allow.missing.", strings.Join(j.syndicsSilent, ", "))
}
