package machine

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// Progress is stored once in each progressPause, which grows by as much after each slowDownAfter events.
	progressPause     = time.Second
	slowDownAfter     = 500
	maxProgressEvents = 10_000
	maxProgressText   = 120 // bytes. A longer id is left out: cutting it could cut a secret in two
)

// progress holds the last state that each minion of the running job has finished. The job itself
// never sees these events, so they cannot count as a return or as a sign of life.
type progress struct {
	jid      string // empty while no job's progress is shown
	shownIDs map[string]bool
	awaits   func(minion string) bool
	latest   map[string]wire.Progress
	untold   map[string]bool
	next     time.Time
	told     int // in the whole run
}

func (p *progress) begin(r *exchange.Round, jid string, shownIDs map[string]bool, awaits func(string) bool) {
	*p = progress{jid: jid, shownIDs: shownIDs, awaits: awaits, latest: map[string]wire.Progress{}, untold: map[string]bool{}, told: p.told}
	p.pause(r)
}

func (p *progress) pause(r *exchange.Round) {
	p.next = r.Now.Add(progressPause * time.Duration(1+p.told/slowDownAfter))
}

func (p *progress) end() { *p = progress{told: p.told} }

func (p *progress) isFull() bool { return p.told >= maxProgressEvents }

func (p *progress) observe(event wire.Event) {
	if event.JID != p.jid || p.jid == "" || !p.awaits(event.Minion) {
		return
	}
	last, known := p.latest[event.Minion]
	if state, ok := event.Progress(); ok && state.Done > last.Done && (known || len(p.latest) < maxProgressMinions) {
		p.latest[event.Minion], p.untold[event.Minion] = state, true
	}
}

// advanceProgress puts in the run, and among its events, the progress that is due.
func (c *recorder) advanceProgress(r *exchange.Round) {
	p := &c.progress
	if p.isFull() || c.run.Status.Finished() {
		p.end()
	}
	over := func(minion string) bool { return p.jid == "" || !p.awaits(minion) }
	c.run.Progress = slices.DeleteFunc(c.run.Progress, func(shown ci.Progress) bool { return over(shown.Minion) })
	maps.DeleteFunc(p.untold, func(minion string, _ bool) bool { return over(minion) })
	if p.jid == "" {
		return
	}
	if r.Listen(wire.ProgressKey(p.jid)); len(p.untold) == 0 || !r.Reached(p.next) {
		return
	}
	c.run.Progress = nil
	for _, minion := range slices.DeleteFunc(slices.Sorted(maps.Keys(p.latest)), over) {
		shown := c.maskProgress(minion, p.latest[minion])
		if c.run.Progress = append(c.run.Progress, shown); p.untold[minion] {
			// Done and Total stay zero: in an event they count minions.
			c.tell(r, ci.Event{Type: "state", Name: minion, Status: ci.Running, Message: shown.String()})
			p.told++
		}
	}
	clear(p.untold)
	p.pause(r)
}

// maskProgress names a state only if no report can come to mask its id, or if a report of the same
// caller's work has shown that id already.
func (c *recorder) maskProgress(minion string, state wire.Progress) ci.Progress {
	shown := ci.Progress{Minion: minion, Done: state.Done, Total: state.Total}
	if c.masker.CanShowEarly(state.ID) || c.progress.shownIDs[state.ID] && c.masker.Text(state.ID) == state.ID {
		shown.ID = state.ID
	}
	if len(state.SLS) <= maxProgressText {
		shown.SLS = c.masker.Text(state.SLS)
	}
	return shown
}
