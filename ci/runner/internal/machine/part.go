package machine

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// activity carries out one running stage.
type activity interface {
	observe(r *exchange.Round, event wire.Event)
	// advance reports whether the stage is over. The stage is left Running if its minions are all
	// accounted for, and the plan then weighs them.
	advance(r *exchange.Round, cancel *ci.Cancel) (over bool)
	// show brings the run up to date, before it is stored.
	show(r *exchange.Round)
}

// newActivity is where a kind of stage is given its way of being carried out.
func newActivity(in scope, s *checkpoint.Stage) activity {
	switch {
	case s.Kind == ci.StageRefresh:
		return &masterRefresh{scope: in, stage: s}
	case s.Kind == ci.StageFiles || s.Kind == ci.StageFilesAfter:
		return &fileCheck{scope: in, stage: s}
	case plan.IsHook(s.Kind):
		return &hook{scope: in, stage: s}
	case s.Kind == ci.StageRestart:
		return &restart{scope: in, stage: s}
	case s.Kind == ci.StageApproval:
		return &canaryApproval{scope: in, stage: s}
	case in.plan.Request.Kind == ci.KindJob:
		return &foreignJob{scope: in, stage: s}
	case in.plan.OnMaster(s):
		return &onMaster{scope: in, stage: s}
	}
	return newOnMinions(in, s, s.Minions)
}

// part takes one plan through its stages: the work, the rollback, finally, or one try of a hook.
type part struct {
	scope
	pinned    []string // unless nil, the fleet
	leftAlone []string // minions that get none of the work, even if the target matches them

	listing  *Listing
	stage    *checkpoint.Stage // the one that is running, or is to run next
	startsAt time.Time
	activity activity
	over     bool
}

// resume adds to the run the jids that an earlier owner had stored only in the checkpoint. A hook
// that is running gets its activity now, which has results of its own to recall.
func (p *part) resume(now time.Time) {
	for _, s := range p.plan.State.Stages {
		if s.Sent != nil && p.plan.Request.Kind != ci.KindJob && !p.plan.OnMaster(s) {
			p.recorder.noteStageJID(s.Sent.JID)
		}
		if s.Try != nil {
			h := &hook{scope: p.scope, stage: s}
			h.try = h.newTry(now)
			if s.Status == ci.Running {
				p.activity = h
			}
			h.try.resume(now)
		}
	}
}

// recall takes in a stored result of the plan or of its hooks.
func (p *part) recall(result ci.Result) {
	if h, running := p.activity.(*hook); running && plan.PlaceOf(result) == h.try.plan.Place {
		h.try.plan.Record(plan.Work, result)
	}
	if !plan.IsHook(result.Stage) || p.plan.HookTakesMinions(result.Stage) {
		p.plan.Record(result.Stage, result)
	}
}

func (p *part) observe(r *exchange.Round, event wire.Event) {
	if p.listing != nil {
		p.listing.Observe(r, event)
	} else if p.activity != nil {
		p.activity.observe(r, event)
	}
}

func (p *part) replay(r *exchange.Round, evidence checkpoint.Evidence) {
	running := p.activity
	switch outer := running.(type) {
	case *foreignJob:
		running = outer.found
	case *hook:
		running = outer.try.activity
	}
	if master, ok := running.(*onMaster); ok {
		master.replay(r, evidence)
	}
}

func (p *part) show(r *exchange.Round) {
	if p.activity != nil {
		p.activity.show(r)
	} else if !p.over && len(p.outcome().Steps) == 0 {
		p.showMinions(nil)
	}
}

// advance reports whether the plan has its verdict.
func (p *part) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if p.over || p.plan.State.Status != "" { // an earlier owner may have concluded it
		p.over = true
		return true
	}
	if !p.plan.LaidOut() && !p.layOut(r, cancel) {
		return false
	}
	for s := p.plan.Next(); s != nil; s = p.plan.Next() {
		if !p.advanceStage(r, s, cancel) {
			return false
		}
	}
	outcome, added := p.plan.Conclude()
	for _, result := range added {
		p.keep(plan.Work, result)
	}
	if outcome != nil {
		p.showOutcome(*outcome)
	}
	// The results of the minions that never ran must be stored in the same commit as the plan's end.
	p.over = true
	r.Commit = true
	return true
}

// layOut begins the plan, and reports whether it has its stages or has ended without any.
func (p *part) layOut(r *exchange.Round, cancel *ci.Cancel) bool {
	p.plan.Begin(r.Now)
	if h := p.halt(r, cancel); h != nil {
		p.listing = nil
		p.plan.End(h.Status, h.Because("Nothing was sent to Salt."))
		return true
	}
	if run := &p.recorder.run; run.Status == ci.Queued {
		run.Status, run.StartedAt, p.recorder.savedAt = ci.Running, r.Now.UTC(), r.Now
		p.recorder.pacing.urgent = true
		p.recorder.tell(r, ci.Event{Type: "run", Status: ci.Running})
	}
	fleet := p.pinned
	if req := p.plan.Request; fleet == nil && (plan.NeedsFleet(req) || req.Kind.Targeted() && len(p.leftAlone) > 0) {
		if p.listing == nil {
			p.listing = NewListing(p.config, p.plan.Request, false)
		}
		if !p.listing.Advance(r) {
			return false
		}
		up, others, failure := p.listing.Result()
		fleet, p.listing = append(up, others...), nil
		if failure != nil {
			p.plan.End(ci.Error, failure)
			return true
		}
	}
	p.warn(p.plan.LayOut(fleet))
	for _, id := range p.plan.State.Fleet {
		if _, found := slices.BinarySearch(p.leftAlone, id); found {
			why := ci.CodeBlocked.Because("It may still be working, so it was left alone.")
			p.keep(plan.Work, ci.Result{Minion: ci.Minion{ID: id, Status: ci.NotRun, Reason: why, Tolerated: true, ToleratedBy: ci.ToleranceLeftAlone}})
			r.Commit = true
		}
	}
	p.showSoon()
	p.collectNotes(r)
	return true
}

// advanceStage reports whether the stage is over, or the plan has ended before it.
func (p *part) advanceStage(r *exchange.Round, s *checkpoint.Stage, cancel *ci.Cancel) bool {
	if s.Status == ci.Pending {
		if h := p.halt(r, cancel); h != nil {
			p.plan.End(h.Status, h.Because("No more work was sent to Salt."))
			return true
		}
		if p.stage != s {
			p.plan.ChooseMinions(s)
			p.stage, p.startsAt = s, p.plan.StartsAt(s)
			if p.startsAt.After(r.Now) {
				p.announce(r, s, "waiting "+p.startsAt.Sub(r.Now).Round(time.Second).String())
			}
		}
		if p.plan.Skip(s, r.Now) {
			return true
		}
		if !r.Reached(p.startsAt) {
			return false
		}
		s.Status = ci.Running
		p.announce(r, s, "")
	}
	if p.activity == nil {
		p.activity = newActivity(p.scope, s)
	}
	if !p.activity.advance(r, cancel) {
		return false
	}
	p.activity = nil
	if plan.Prepares(s) {
		p.endIfHalted(r, s, cancel) // to say, in place of the activity's reason, that none of the work was sent
	}
	p.plan.Finish(s, r.Now)
	p.announce(r, s, "")
	return true
}
