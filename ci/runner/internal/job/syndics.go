package job

import (
	"slices"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// syndics is what is known of the syndics' part in the job.
type syndics struct {
	check     SyndicCheck
	syndicsUp []string
}

func (j *Job) needsSyndicCheck() bool {
	return !j.check.done && j.unlisted.Syndics && (j.target.List == nil || !j.listsKnown) && !j.noMatch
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
	if j.surveyed && j.needsSyndicCheck() && j.check.Advance(r, j.syndicsUp) {
		r.WakeAt(r.Now)
	}
}
