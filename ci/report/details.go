package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

const (
	maxInlineBytes  = 3 << 20 // of states and their text on one page, before escaping
	maxInlineStates = 4000
	stateMarkup     = 250 // about what a page spends on a state besides its text
	stateLines      = 200
	timedResults    = 50 // reading every state of a large fleet would cost more than the answer is worth
	shownSlowest    = 8
)

// details is what a run's page shows of single states.
type details struct {
	Inline  []*minionView
	LeftOut int // minions that are not inline
	Slowest []slowState
	Sampled bool // Slowest comes from the slowest results alone

	byID map[string]*minionView
}

type slowState struct {
	Label, Minion, Width string
	MS                   float64
}

type minionView struct {
	ID, Word, Note, Anchor string
	Results                []resultView
	Partial                bool
}

type resultView struct {
	Heading, Word, Problem, Return string
	Warnings                       []string
	States                         []stateView
}

type stateView struct {
	Word, Label, Text string
	MS                float64
}

type resultKey struct {
	part, stage, wave, id string
	step                  int
}

func keyOf(r ci.Result) resultKey {
	return resultKey{fieldOf(r.Rollback, r.Finally), r.Stage, r.Wave, r.ID, r.Step}
}

// shown is false for the checks around the work, unless they went wrong.
func shown(r ci.Result) bool { return r.Stage == "" || r.Status != ci.Passed }

// choice picks the results to load: those to show inline, failures first, and those to time.
type choice struct {
	queues  [2][]ci.Result // did not pass, passed
	costs   [2]int
	slowest []ci.Result
	sampled bool
}

func (c *choice) consider(r ci.Result, everyMinion bool) {
	r.Detail = ci.Detail{}
	queue := 0
	if r.Status == ci.Passed {
		queue = 1
	}
	if shown(r) && (everyMinion || r.ID == "") && c.costs[queue] < maxInlineStates {
		c.queues[queue], c.costs[queue] = append(c.queues[queue], r), c.costs[queue]+1+r.Counts.States
	}
	if r.Stage == "" && r.Counts.States > 0 {
		i, _ := slices.BinarySearchFunc(c.slowest, r, func(a, b ci.Result) int { return cmp.Compare(b.DurationMS, a.DurationMS) })
		c.sampled = c.sampled || len(c.slowest) == timedResults
		c.slowest = slices.Insert(c.slowest, i, r)[:min(len(c.slowest)+1, timedResults)]
	}
}

func (c *choice) chosen() (inline, timed map[resultKey]bool) {
	inline, timed = map[resultKey]bool{}, map[resultKey]bool{}
	room := maxInlineStates
	for _, r := range append(c.queues[0], c.queues[1]...) {
		inline[keyOf(r)] = room > 0
		room -= 1 + r.Counts.States
	}
	for _, r := range c.slowest {
		timed[keyOf(r)] = true
	}
	return inline, timed
}

func readDetails(m *model, results ci.Results, c *choice) (*details, error) {
	inline, timed := c.chosen()
	d := &details{Sampled: c.sampled, byID: map[string]*minionView{}}
	partial := map[string]bool{}
	passedRoom, failedRoom := maxInlineBytes/2, maxInlineBytes/2
	for r, err := range each(results, func(r ci.Result) bool { return inline[keyOf(r)] || timed[keyOf(r)] }) {
		if err != nil {
			return nil, err
		}
		if timed[keyOf(r)] {
			d.time(r)
		}
		room := &failedRoom
		if r.Status == ci.Passed {
			room = &passedRoom
		}
		if !inline[keyOf(r)] || *room <= 0 {
			partial[r.ID] = partial[r.ID] || shown(r)
			continue
		}
		if d.byID[r.ID] == nil {
			d.byID[r.ID] = m.minionView(r.ID)
			d.Inline = append(d.Inline, d.byID[r.ID])
		}
		d.byID[r.ID].add(m.partOf(r), r, room)
	}
	for id, isPartial := range partial {
		if view := d.byID[id]; isPartial && view != nil {
			view.Partial = true
		} else if isPartial {
			d.LeftOut++
		}
	}
	slices.SortFunc(d.Inline, func(a, b *minionView) int { return cmp.Compare(a.ID, b.ID) })
	for i, s := range d.Slowest {
		d.Slowest[i].Width = extentOf(0, s.MS, d.Slowest[0].MS).Width
	}
	return d, nil
}

// time keeps each of the slowest states once, with the minion on which it took longest.
func (d *details) time(r ci.Result) {
	for _, s := range r.States {
		if s.DurationMS < 1 || len(d.Slowest) == shownSlowest && s.DurationMS <= d.Slowest[shownSlowest-1].MS {
			continue
		}
		slow := slowState{Label: label(s), Minion: r.ID, MS: s.DurationMS}
		if i := slices.IndexFunc(d.Slowest, func(known slowState) bool { return known.Label == slow.Label }); i < 0 {
			d.Slowest = append(d.Slowest, slow)
		} else if slow.MS > d.Slowest[i].MS {
			d.Slowest[i] = slow
		}
		slices.SortStableFunc(d.Slowest, func(a, b slowState) int { return cmp.Compare(b.MS, a.MS) })
		d.Slowest = d.Slowest[:min(len(d.Slowest), shownSlowest)]
	}
}

func (m *model) minionView(id string) *minionView {
	sum := sha256.Sum256([]byte(id))
	view := &minionView{ID: id, Anchor: fmt.Sprintf("m-%x", sum[:6]), Word: "no result"}
	for _, p := range slices.Backward(m.Parts()) {
		if minion, found := p.Minion(id); found {
			view.Word, view.Note = minionWord(minion, p.Request.DryRun()), minionNote(minion, p.Request)
		}
	}
	m.headByFailureOutside(view)
	return view
}

// add lays out one result, and takes its size from room.
func (v *minionView) add(p *part, r ci.Result, room *int) {
	if !shown(r) {
		return
	}
	if *room <= 0 {
		v.Partial = true
		return
	}
	r.Tolerated = p.Tolerates(r)
	view := resultView{Heading: resultHeading(p, r), Word: minionWord(r.Minion, p.Request.DryRun()), Return: excerpt(statetext.ErrorFirst(readable(r.Return)), stateLines)}
	if v.Word == "no result" || v.Word == "pending" || v.ID == "" && r.Status != ci.Passed {
		v.Word = view.Word // the run does not list the master, nor what has only just come in
	}
	if r.Reason != nil && !statesExplain(r) {
		view.Problem, _ = reasonText(r.Reason)
	}
	for _, text := range r.Warnings[:min(len(r.Warnings), maxGroups)] {
		view.Warnings = append(view.Warnings, sentence(text))
		*room -= len(sentence(text))
	}
	*room -= stateMarkup + len(view.Problem) + len(view.Return)
	for _, s := range r.States {
		if *room <= 0 {
			v.Partial = true
			break
		}
		state := stateView{Label: label(s), MS: s.DurationMS, Word: word(s.Status)}
		if s.Status == ci.Passed {
			state.Word = "ok"
			if s.Changed {
				state.Word = changedWord(p.Request)
			}
		}
		if s.Name != "" {
			state.Text = "name: " + s.Name
		}
		if s.Comment != "" {
			state.Text = joined("\n", state.Text, "comment: "+statetext.ErrorFirst(s.Comment))
		}
		state.Text = cmp.Or(excerpt(joined("\n", state.Text, changesText(s)), stateLines), "Salt gave no comment.")
		view.States = append(view.States, state)
		*room -= stateMarkup + len(state.Label) + len(state.Text)
	}
	v.Results = append(v.Results, view)
}

func resultHeading(p *part, r ci.Result) string {
	var step string
	if r.Step > 0 && r.Step <= len(p.Steps) {
		step = fmt.Sprintf("Step %d: %s", r.Step, short(p.Steps[r.Step-1].Title()))
	}
	return joined(" · ", capital(p.Field), joined(" of ", r.Stage, r.Wave), step)
}
