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
	jids     map[string]bool // those in the run
	stepRows map[row]bool    // the stored results of orchestrations' steps

	extraBacklog int // see Config.AsIfLarge
}

// row identifies a step's result.
type row struct {
	finally bool
	step    int
	minion  string
}

func rowOf(r ci.Result) row { return row{r.Finally, r.Step, r.ID} }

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

// discardSteps deletes the results that were stored under guessed step numbers.
func (c *recorder) discardSteps(finally bool) {
	c.unsaved.Results = slices.DeleteFunc(c.unsaved.Results, func(r ci.Result) bool { return r.Step != 0 && r.Finally == finally })
	maps.DeleteFunc(c.stepRows, func(r row, _ bool) bool {
		if r.finally == finally {
			c.unsaved.Discard = append(c.unsaved.Discard, ci.Result{Minion: ci.Minion{ID: r.minion}, Finally: finally, Step: r.step})
		}
		return r.finally == finally
	})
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

// adopt shows an outcome in the run. Its status is the run's only when the whole run ends. It
// gives the outcome's reason masked, since a later owner may not know all the secrets.
func (c *recorder) adopt(into *ci.Outcome, o ci.Outcome) *ci.Reason {
	c.masker.Outcome(&o)
	into.Minions, into.Summary, into.Steps, c.pacing.urgent = o.Minions, o.Summary, o.Steps, true
	for _, warning := range o.Warnings {
		c.warn(into, warning)
	}
	return o.Reason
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
	return true
}

func (c *recorder) finish(r *exchange.Round, status ci.Status, reason *ci.Reason) {
	c.run.End(status, reason)
	c.run.FinishedAt, r.Commit, c.pacing.urgent = r.Now.UTC(), true, true
	c.closeOutcome(&c.run.Outcome)
	if c.run.Finally != nil {
		if !c.run.Finally.Status.Finished() {
			c.run.Finally.End(ci.Error, reason)
		}
		c.closeOutcome(c.run.Finally)
	}
	c.tell(r, ci.Event{Type: "run", Status: status})
}

// closeOutcome masks an outcome that has ended. What an earlier owner showed as under way, and this
// one never got to follow, must not look as if it might still go on.
func (c *recorder) closeOutcome(o *ci.Outcome) {
	for i, m := range o.Minions {
		if m.Status == ci.Pending && o.Reason != nil {
			result := unfinishedResult(m.ID, o.Reason.Code)
			result.Finally = o == c.run.Finally
			o.Minions[i] = c.keep(result)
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
