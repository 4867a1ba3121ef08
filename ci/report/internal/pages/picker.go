package pages

import (
	"cmp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

// resultPicker picks the results whose states are loaded: those to show inline, failures first, and those to time.
type resultPicker struct {
	queues  [2][]candidate // did not pass, passed
	slowest []ci.Result
	sampled bool
}

type candidate struct {
	key    summary.ResultKey
	states int
}

func (p *resultPicker) consider(r ci.Result, everyMinion bool) {
	r.Detail = ci.Detail{}
	queue := 0
	if r.Status == ci.Passed {
		queue = 1
	}
	if isShown(r) && (everyMinion || r.ID == "") {
		p.queues[queue] = append(p.queues[queue], candidate{summary.KeyOf(r), r.Counts.States})
	}
	if r.Stage == "" && r.Counts.States > 0 {
		i, _ := slices.BinarySearchFunc(p.slowest, r, func(a, b ci.Result) int {
			return cmp.Or(cmp.Compare(b.DurationMS, a.DurationMS), ci.CompareIDs(a.ID, b.ID))
		})
		p.sampled = p.sampled || len(p.slowest) == timedResults
		p.slowest = slices.Insert(p.slowest, i, r)[:min(len(p.slowest)+1, timedResults)]
	}
}

func (p *resultPicker) picked() (inline, timed map[summary.ResultKey]bool) {
	inline, timed = map[summary.ResultKey]bool{}, map[summary.ResultKey]bool{}
	room := maxInlineStates
	for _, queue := range p.queues {
		// The minions that a list names first are the ones whose states a reader opens.
		slices.SortStableFunc(queue, func(a, b candidate) int { return ci.CompareIDs(a.key.ID, b.key.ID) })
		for ; len(queue) > 0 && room > 0; queue = queue[1:] {
			inline[queue[0].key], room = true, room-1-queue[0].states
		}
	}
	for _, r := range p.slowest {
		timed[summary.KeyOf(r)] = true
	}
	return inline, timed
}
