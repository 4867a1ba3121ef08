package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

const (
	maxInlineBytes  = 3 << 20 // of states and their text on one page, before escaping
	maxInlineStates = 4000
)

const (
	stateMarkup   = 250 // about what a page spends on a state besides its text
	stateLines    = 200 // of one state's text, or of a return
	shownWarnings = 50  // of one result
)

const (
	timedResults = 50 // reading every state of a large fleet would cost more than the answer is worth
	shownSlowest = 8
)

// details is what a run's page shows of single states.
type details struct {
	Inline  []*minionView // those that did not pass first
	LeftOut int           // minions whose states are not inline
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
	Reason, CauseHref      string // what stands for the results, if there are none to show

	page *runPage
}

type resultView struct {
	Heading, Word, Problem, Return string
	Key                            string
	Rest                           *rest // nil if nothing was cut
	Warnings                       []string
	States                         []stateView
}

type stateView struct {
	Word, Label, Text string
	Rest              *rest
	MS                float64
}

// rest leads from an excerpt to the whole text. In a file it has no address.
type rest struct{ Href string }

// resultKey tells the results of one run apart.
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
	queues  [2][]candidate // did not pass, passed
	slowest []ci.Result
	sampled bool
}

type candidate struct {
	key    resultKey
	states int
}

func (c *choice) consider(r ci.Result, everyMinion bool) {
	r.Detail = ci.Detail{}
	queue := 0
	if r.Status == ci.Passed {
		queue = 1
	}
	if shown(r) && (everyMinion || r.ID == "") {
		c.queues[queue] = append(c.queues[queue], candidate{keyOf(r), r.Counts.States})
	}
	if r.Stage == "" && r.Counts.States > 0 {
		i, _ := slices.BinarySearchFunc(c.slowest, r, func(a, b ci.Result) int {
			return cmp.Or(cmp.Compare(b.DurationMS, a.DurationMS), ci.CompareIDs(a.ID, b.ID))
		})
		c.sampled = c.sampled || len(c.slowest) == timedResults
		c.slowest = slices.Insert(c.slowest, i, r)[:min(len(c.slowest)+1, timedResults)]
	}
}

func (c *choice) chosen() (inline, timed map[resultKey]bool) {
	inline, timed = map[resultKey]bool{}, map[resultKey]bool{}
	room := maxInlineStates
	for _, queue := range c.queues {
		// The minions that a list names first are the ones whose states a reader opens.
		slices.SortStableFunc(queue, func(a, b candidate) int { return ci.CompareIDs(a.key.id, b.key.id) })
		for ; len(queue) > 0 && room > 0; queue = queue[1:] {
			inline[queue[0].key], room = true, room-1-queue[0].states
		}
	}
	for _, r := range c.slowest {
		timed[keyOf(r)] = true
	}
	return inline, timed
}

func readDetails(page *runPage, results ci.Results, c *choice) (*details, error) {
	m := page.model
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
			d.byID[r.ID] = page.viewOf(r.ID)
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
	if page.Standalone {
		d.addTheOthers(page)
	}
	slices.SortFunc(d.Inline, func(a, b *minionView) int {
		return cmp.Or(troubleRank(a.Word)-troubleRank(b.Word), ci.CompareIDs(a.ID, b.ID))
	})
	for i, s := range d.Slowest {
		d.Slowest[i].Width = extentOf(0, s.MS, d.Slowest[0].MS).Width
	}
	return d, nil
}

// addTheOthers gives a line to each minion whose states are not in the file, so that every link has a place to go.
func (d *details) addTheOthers(page *runPage) {
	causes := page.causeAnchors()
	for _, p := range page.Parts() {
		for _, m := range p.Minions {
			if d.byID[m.ID] == nil {
				view := page.viewOf(m.ID)
				if view.CauseHref = causes[m.ID]; view.CauseHref != "" {
					view.Reason = ""
				}
				view.Reason = short(view.Reason)
				d.Inline, d.byID[m.ID] = append(d.Inline, view), view
			}
		}
	}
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

// viewOf starts a minion's view on this page, with the first reason that the run has for it.
func (p *runPage) viewOf(id string) *minionView {
	sum := sha256.Sum256([]byte(id))
	view := &minionView{ID: id, Anchor: fmt.Sprintf("m-%x", sum[:6]), Word: "no result", page: p}
	for _, part := range slices.Backward(p.Parts()) { // so that the earliest part has the last word
		if m, found := part.Minion(id); found {
			view.Word, view.Note = minionWord(m, part.Request.DryRun()), minionNote(m, part.Request)
			if m.Reason != nil {
				view.Reason = cmp.Or(sentence(m.Reason.Message), view.Reason)
			}
		}
	}
	p.headByFailureOutside(view)
	return view
}

// Rest leads to the whole of one of the minion's outputs.
func (v *minionView) Rest(key string) *rest {
	if v.page.Standalone {
		return &rest{}
	}
	return &rest{v.page.pageLink(url.Values{"minion": {v.ID}, "output": {key}})}
}

// Everything leads to all that the minion returned.
func (v *minionView) Everything() *rest { return v.Rest(allOutput) }

// failuresFirst gives the indexes of the states that failed, then of those that they blocked, then of the others.
func failuresFirst(states []ci.State) []int {
	order := make([]int, len(states))
	for i := range order {
		order[i] = i
	}
	rank := func(i int) int { return -slices.Index([]ci.Status{ci.NotRun, ci.Failed}, states[i].Status) }
	slices.SortStableFunc(order, func(a, b int) int { return rank(a) - rank(b) })
	return order
}

func stateText(s ci.State) (text string) {
	if s.Name != "" {
		text = "name: " + s.Name
	}
	if s.Comment != "" {
		text = joined("\n", text, "comment: "+statetext.ErrorFirst(s.Comment))
	}
	return joined("\n", text, changesText(s))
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
	returned := statetext.ErrorFirst(readable(r.Return))
	view := resultView{Heading: resultHeading(p, r), Word: minionWord(r.Minion, p.Request.DryRun()), Return: excerpt(returned, stateLines), Key: outputKey(r)}
	if v.Word == "no result" || v.Word == "pending" || v.ID == "" && r.Status != ci.Passed {
		v.Word = view.Word // the run does not list the master, nor what has only just come in
	}
	if r.Reason != nil && !statesExplain(r) {
		var quoted string
		if view.Problem, quoted = reasonText(r.Reason); returned == "" {
			returned, view.Return = quoted, excerpt(quoted, stateLines)
		}
	}
	if cuts(returned, stateLines) || showsCut(view.Problem) || len(r.Warnings) > shownWarnings {
		view.Rest = v.Rest(view.Key)
	}
	for _, text := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		view.Warnings = append(view.Warnings, sentence(text))
		*room -= len(sentence(text))
	}
	*room -= stateMarkup + len(view.Problem) + len(view.Return)
	for _, i := range failuresFirst(r.States) {
		if *room <= 0 {
			v.Partial = true
			break
		}
		s := r.States[i]
		state := stateView{Label: label(s), MS: s.DurationMS, Word: word(s.Status)}
		if s.Status == ci.Passed {
			state.Word = "ok"
			if s.Changed {
				state.Word = changedWord(p.Request.DryRun())
			}
		}
		text := stateText(s)
		if state.Text = cmp.Or(excerpt(text, stateLines), "Salt gave no comment."); cuts(text, stateLines) {
			state.Rest = v.Rest(stateKey(view.Key, i))
		}
		view.States = append(view.States, state)
		*room -= stateMarkup + len(state.Label) + len(state.Text)
	}
	at := len(v.Results)
	for at > 0 && troubleRank(view.Word) < troubleRank(v.Results[at-1].Word) {
		at--
	}
	v.Results = slices.Insert(v.Results, at, view)
	// Without a heading of its own, the work would seem to belong to the result above it.
	for i := 1; i < len(v.Results); i++ {
		v.Results[i].Heading = cmp.Or(v.Results[i].Heading, "The work")
	}
}

func resultHeading(p *part, r ci.Result) string {
	var step string
	if r.Step > 0 && r.Step <= len(p.Steps) {
		step = fmt.Sprintf("Step %d: %s", r.Step, short(p.Steps[r.Step-1].Title()))
	}
	return joined(" · ", capital(p.Field), joined(" of ", r.Stage, r.Wave), step)
}
