package job

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// headcountWait is the longest that the work waits for a headcount. A busy master needs seconds for any publish.
const headcountWait = 20 * time.Second

// Headcount finds an upper limit on the minions that a target reaches. It asks only the master, by a
// type of target that no minion can match, so that a large fleet sends no answers.
type Headcount struct {
	Target  exchange.Target
	Syndics bool // the master is known to have syndics

	list   *exchange.Call
	survey *Survey
	until  time.Time
}

// Advance gives the limit once it is done. Where there can be minions that the master does not list,
// or the master does not say, no limit is known.
func (h *Headcount) Advance(r *exchange.Round) (most int, known, done bool) {
	if h.Target.List != nil {
		return len(h.Target.List), true, true
	}
	if h.Syndics || len(r.Syndics) > 0 {
		return 0, false, true
	}
	if h.list == nil {
		target := exchange.Target{Pattern: h.compound(), Type: "compound_pillar_exact"}
		h.list = r.Send(exchange.Call{Kind: exchange.Publish, JID: r.NewJID(), Function: "test.ping", Target: target})
		h.survey, h.until = NewSurvey([]exchange.Target{h.Target}, 0), r.Now.Add(headcountWait)
		h.survey.caughtUp = true // no verdict rests on it, so an earlier survey's answer will do
	}
	unlisted, surveyed := h.survey.Advance(r)
	if !surveyed || !h.list.Answered() {
		return 0, false, r.Reached(h.until)
	}
	allListed := !unlisted.Syndics && !unlisted.Unsure && len(unlisted.OtherCase) == 0
	return len(h.list.Answer.Minions), h.list.Answer.Failure == nil && allListed, true
}

// compound gives the target as one word of a compound target, or else every key. The master only
// guesses who has a grain or a pillar, and could guess far too few.
func (h *Headcount) compound() string {
	switch pattern := h.Target.Pattern; {
	case strings.ContainsAny(pattern, "@ \t\r\n"):
	case h.Target.IsGlob():
		return pattern
	case h.Target.Type == "pcre":
		return "E@" + pattern
	}
	return "*"
}
