package store

import (
	"slices"
	"strings"
	"time"

	fastjson "github.com/go-json-experiment/json"

	"github.com/saltproof/saltproof/ci"
)

// shortestPrefix keeps a word such as "db" from finding every commit that starts so.
const shortestPrefix = 4

// searchFields is the part of a run's head that a search reads. Decoding no more saves most of its time.
type searchFields struct {
	ID        string     `json:"id"`
	Status    ci.Status  `json:"status"`
	CreatedAt time.Time  `json:"created_at"`
	JIDs      []string   `json:"jids"`
	Summary   ci.Summary `json:"summary"`
	Finally   struct {
		Summary ci.Summary `json:"summary"`
	} `json:"finally"`
	Request searchedRequest `json:"request"`
}

type searchedRequest struct {
	Name     string    `json:"name"`
	Kind     ci.Kind   `json:"kind"`
	SLS      []string  `json:"sls"`
	Function string    `json:"function"`
	Target   string    `json:"target"`
	JID      string    `json:"jid"`
	Source   ci.Source `json:"source"`
}

func searchFieldsOf(run ci.Run) searchFields {
	r := run.Request
	return searchFields{
		ID: run.ID, Status: run.Status, CreatedAt: run.CreatedAt, JIDs: run.JIDs,
		Request: searchedRequest{r.Name, r.Kind, r.SLS, r.Function, r.Target, r.JID, r.Source},
	}
}

// matcher decides in Go what SQL cannot, so that both databases give the same runs.
type matcher struct {
	Filter
	names, states ci.Globs
	words         []string
}

func newMatcher(f Filter) matcher {
	return matcher{f, ci.CompileGlobs([]string{f.NameGlob}), ci.CompileGlobs([]string{f.SLS}), strings.Fields(strings.ToLower(f.Search))}
}

// mayMatch rules out most runs by their stored head alone. It lets a damaged one through, to be rebuilt.
func (m matcher) mayMatch(head []byte) bool {
	var run searchFields
	if fastjson.Unmarshal(head, &run, lenient) != nil || run.ID == "" {
		return true
	}
	// For a named minion, the query has looked at the status already.
	if m.MinionStatus != "" && m.Minion == "" && !mayCount(run.Summary, m.MinionStatus) && !mayCount(run.Finally.Summary, m.MinionStatus) {
		return false
	}
	return m.matches(run)
}

// mayCount reports whether one of the minions that a summary counts may have this status.
func mayCount(s ci.Summary, status ci.Status) bool {
	switch status {
	case ci.Passed:
		return s.Passed > 0
	case ci.Failed:
		return s.Failed > 0
	case ci.NoReturn:
		return s.NoReturn > 0
	case ci.NotRun:
		return s.NotRun > 0
	}
	return s.Pending > 0 // which counts every other status
}

// matches leaves MinionStatus to matchesMinions.
func (m matcher) matches(run searchFields) bool {
	switch {
	case m.Status != "" && run.Status != m.Status, // it may have ended since the query
		!m.Since.IsZero() && run.CreatedAt.Before(m.Since),
		!m.Until.IsZero() && !run.CreatedAt.Before(m.Until),
		m.NameGlob != "" && !m.names.Match(run.Request.Name),
		m.SLS != "" && !slices.Contains(run.Request.SLS, m.SLS) && !slices.ContainsFunc(run.Request.SLS, m.states.Match):
		return false
	}
	return m.matchesWords(run)
}

func (m matcher) matchesWords(run searchFields) bool {
	if len(m.words) == 0 {
		return true
	}
	r := run.Request
	text := strings.ToLower(strings.Join([]string{r.Name, string(r.Kind), strings.Join(r.SLS, ","), r.Function, r.Target}, " "))
	for _, word := range m.words {
		starts := len(word) >= shortestPrefix && (strings.HasPrefix(run.ID, word) || strings.HasPrefix(strings.ToLower(r.Source.Commit), word))
		if !starts && !strings.Contains(text, word) && word != r.JID && !slices.Contains(run.JIDs, word) {
			return false
		}
	}
	return true
}

func (m matcher) matchesMinions(f runLists) bool {
	found := map[string]bool{}
	minions := slices.Concat(f.Minions, f.FinallyMinions)
	for _, minion := range minions {
		if minion.Status == m.MinionStatus && (m.Minion == "" || minion.ID == m.Minion) {
			found[minion.ID] = true
		}
	}
	for _, minion := range minions {
		// A finally that passed must not list a minion as passed whose work failed.
		if m.MinionStatus == ci.Passed && minion.Status != ci.Passed {
			delete(found, minion.ID)
		}
	}
	return len(found) > 0
}
