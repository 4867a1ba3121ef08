package machine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

const (
	// saveEvery is how long a change may wait to be stored.
	saveEvery = 300 * time.Millisecond
	// backlogLimit is how many results and records wait in memory for the next save.
	backlogLimit = 32
)

// Update is what is to be stored, in one transaction. Its Run and Checkpoint are valid until
// the next round. One with neither is a backlog.
type Update struct {
	Run        *ci.Run
	Checkpoint *checkpoint.Run
	Discard    []ci.Result
	Results    []ci.Result
	Events     []ci.Event
	Journal    []checkpoint.Evidence
	JIDs       []string // of jobs that the run has started, or is about to
}

// recorder holds the run as it is shown, and what has not been stored yet. Whatever it takes in
// for the run, it masks.
type recorder struct {
	run      ci.Run
	masker   *mask.Masker
	learned  []string // sorted: the secrets that the request does not hold
	unsaved  Update
	changed  bool
	savedAt  time.Time
	pacing   pacing
	progress progress
	jids     map[string]bool // those in the run
	stepRows map[row]bool    // the stored results of orchestrations' steps

	extraBacklog int // see Config.AsIfLarge
}

// row identifies a result of a plan's work.
type row struct {
	place  plan.Place
	step   int
	minion string
}

func rowOf(r ci.Result) row { return row{plan.PlaceOf(r), r.Step, r.ID} }

func newRecorder(run ci.Run, masker *mask.Masker) *recorder {
	c := &recorder{run: run, masker: masker, jids: map[string]bool{}, stepRows: map[row]bool{}}
	for _, jid := range run.JIDs {
		c.jids[jid] = true
	}
	return c
}

// learn takes in the round's secrets, and has new ones stored for the next owner.
func (c *recorder) learn(r *exchange.Round) {
	known := len(c.learned)
	for _, secret := range mask.SecretsIn(r.Secrets) {
		if i, found := slices.BinarySearch(c.learned, secret); !found {
			c.learned = slices.Insert(c.learned, i, strings.Clone(secret))
		}
	}
	if len(c.learned) > known {
		c.masker.Learn(r.Secrets)
		c.changed, r.Commit = true, true
	}
}

// keep masks a result and queues it for the store.
func (c *recorder) keep(result ci.Result) ci.Minion {
	c.masker.Result(&result)
	if result.Step != 0 {
		c.stepRows[rowOf(result)] = true
	}
	c.unsaved.Results, c.changed = append(c.unsaved.Results, result), true
	c.pacing.changes++
	return mask.Shorten(result.Minion)
}

// keepEvidence queues records for the journal.
func (c *recorder) keepEvidence(records []checkpoint.Evidence) {
	c.unsaved.Journal = append(c.unsaved.Journal, records...)
	c.pacing.changes += len(records)
}

// discardSteps deletes the results of an orchestration's steps, whose numbers may have been guessed.
func (c *recorder) discardSteps(place plan.Place) {
	var rows []row
	maps.DeleteFunc(c.stepRows, func(r row, _ bool) bool {
		if r.place == place {
			rows = append(rows, r)
		}
		return r.place == place
	})
	c.discard(rows)
}

// discard deletes results of the stage that does a plan's work.
func (c *recorder) discard(rows []row) {
	gone := map[row]bool{}
	for _, r := range rows {
		gone[r] = true
		c.unsaved.Discard = append(c.unsaved.Discard, r.place.Label(ci.Result{Minion: ci.Minion{ID: r.minion}, Step: r.step}, plan.Work))
	}
	c.unsaved.Results = slices.DeleteFunc(c.unsaved.Results, func(r ci.Result) bool { return gone[rowOf(r)] })
}

// tell adds a line of progress.
func (c *recorder) tell(r *exchange.Round, event ci.Event) {
	event.At, event.Name, event.Message = r.Now.UTC(), c.masker.Text(event.Name), c.masker.Text(event.Message)
	c.unsaved.Events, c.changed = append(c.unsaved.Events, event), true
}

func (c *recorder) warn(o *ci.Outcome, warning string) {
	if warning = c.masker.Text(warning); !slices.Contains(o.Warnings, warning) {
		o.Warnings, c.changed, c.pacing.urgent = append(o.Warnings, warning), true, true
	}
}

// outcomeAt gives the part of the run that shows the work, the rollback or finally.
func (c *recorder) outcomeAt(place plan.Place) *ci.Outcome {
	switch {
	case place.Rollback:
		return c.run.Rollback
	case place.Finally:
		return c.run.Finally
	}
	return &c.run.Outcome
}

func (c *recorder) noteJIDs(jids ...string) {
	for _, jid := range jids {
		if c.noteStageJID(jid) {
			c.pacing.urgent = true
		}
	}
}

// noteStageJID is for a jid that a later owner finds in the checkpoint. It reports whether it is new.
func (c *recorder) noteStageJID(jid string) bool {
	if c.jids[jid] {
		return false
	}
	c.pacing.urgent = c.pacing.urgent || len(c.jids) == 0 // without one, the run says that nothing was sent
	c.run.JIDs, c.jids[jid], c.changed = append(c.run.JIDs, jid), true, true
	if jid != c.run.Request.JID {
		c.unsaved.JIDs = append(c.unsaved.JIDs, jid)
	}
	return true
}

func (c *recorder) finish(r *exchange.Round, status ci.Status, reason *ci.Reason) {
	c.run.End(status, reason)
	c.run.FinishedAt, c.run.AwaitingApproval, r.Commit, c.pacing.urgent = r.Now.UTC(), false, true, true
	for _, place := range []plan.Place{{}, {Rollback: true}, {Finally: true}} {
		if o := c.outcomeAt(place); o != nil {
			if !o.Status.Finished() {
				o.End(ci.Error, reason)
			}
			c.closeOutcome(o, place)
		}
	}
	c.tell(r, ci.Event{Type: "run", Status: status})
}

// closeOutcome masks an outcome that has ended. What an earlier owner showed as under way, and this
// one never got to follow, must not look as if it might still go on.
func (c *recorder) closeOutcome(o *ci.Outcome, place plan.Place) {
	for i, m := range o.Minions {
		if m.Status == ci.Pending && o.Reason != nil {
			o.Minions[i] = c.keep(place.Label(unfinishedResult(m.ID, o.Reason.Code), plan.Work))
		}
	}
	for i, step := range o.Steps {
		if step.Status == ci.Running {
			o.Steps[i].Status, o.Steps[i].Reason = ci.Unverified, o.Reason
		}
	}
	o.Summary = ci.Summarize(o.Minions)
	c.masker.Outcome(o)
}

// isDue reports whether everything is to be stored in this round. A save that can wait never comes
// between the decision to send work and the sending.
func (c *recorder) isDue(r *exchange.Round) bool {
	c.changed = c.changed || r.Changed
	if r.Commit || !c.changed {
		return r.Commit
	}
	if slices.ContainsFunc(r.Calls, func(call *exchange.Call) bool { return call.Work }) {
		r.WakeAt(r.Now.Add(saveEvery))
		return false
	}
	return r.Reached(c.savedAt.Add(saveEvery))
}

func (c *recorder) takeAll(now time.Time, withRun bool) Update {
	update := c.unsaved
	if c.unsaved, c.changed, c.savedAt = (Update{}), !withRun, now; withRun {
		update.Run = &c.run
		c.pacing.noteWritten(&c.run, now)
	}
	return update
}

func (c *recorder) takeBacklog() (update Update) {
	if len(c.unsaved.Results)+len(c.unsaved.Journal)+c.extraBacklog >= backlogLimit {
		update, c.unsaved = c.unsaved, Update{}
	}
	return update
}
