package ci

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Stale is a minion of the fleet that has no failure, and no recent result to prove that it passes.
const Stale Status = "stale"

// Why a minion is Stale.
const (
	CodeNoResult   Code = "no_result"
	CodeNotWatched Code = "not_watched"
)

// FleetMinion is where a minion stands after all the state runs on it, whoever started them.
type FleetMinion struct {
	ID       string    `json:"id"`
	Status   Status    `json:"status,omitempty"` // Failed, Stale or Passed
	Reason   *Reason   `json:"reason,omitempty"`
	Since    time.Time `json:"since,omitzero"`     // when it got this status
	LastSeen time.Time `json:"last_seen,omitzero"` // its latest real result
	Failures []Failure `json:"failures,omitempty"`

	Environment string `json:"environment,omitempty"` // the service's label; filled in when served, never stored
}

// Failure is an SLS whose latest real result on a minion did not pass.
type Failure struct {
	SLS    string    `json:"sls"`             // or, where no SLS is known, the work: "highstate"
	State  string    `json:"state,omitempty"` // the id of the first state that failed, if one did
	Reason Reason    `json:"reason"`
	Since  time.Time `json:"since"`
	At     time.Time `json:"at"` // of the latest result
	JID    string    `json:"jid"`
	Run    string    `json:"run,omitempty"` // the id of saltproof's run, if that job was one
}

// Where an entry of a minion's history comes from.
const (
	OriginRun       = "run" // of saltproof
	OriginSchedule  = "schedule"
	OriginSaltCall  = "salt-call"
	OriginJob       = "job"       // published by the salt command, a reactor, an orchestration or salt-api
	OriginJobCache  = "job_cache" // found there after a gap in the events; the cache does not say who started it
	OriginDismissal = "dismissal"
)

// HistoryEntry is one state run on one minion, one run of saltproof that included it, or a dismissal.
type HistoryEntry struct {
	At     time.Time `json:"at"`
	Status Status    `json:"status"` // the minion's own
	Reason *Reason   `json:"reason,omitempty"`
	Origin string    `json:"origin"`
	By     string    `json:"by,omitempty"` // the caller, the Salt user or the schedule's name
	Work   string    `json:"work"`
	DryRun bool      `json:"dry_run,omitempty"`
	JID    string    `json:"jid,omitempty"`
	Run    string    `json:"run,omitempty"`
	Counts Counts    `json:"counts"`
	States []State   `json:"states,omitempty"` // those that failed, changed or did not run; a run's are in its report
}

// History is a minion with one page of its history, newest first.
type History struct {
	FleetMinion                // without a status, if its key is gone
	Entries     []HistoryEntry `json:"history"`
	Next        string         `json:"next,omitempty"`
}

// FleetCause is one failure, with the minions that have it.
type FleetCause struct {
	SLS     string    `json:"sls"`             // or, where no SLS is known, the work: "highstate"
	State   string    `json:"state,omitempty"` // the id of the state that failed, if one did
	Reason  Reason    `json:"reason"`          // on one of the minions
	Since   time.Time `json:"since"`           // when the first of them began to fail
	Count   int       `json:"count"`
	Minions []string  `json:"minions"` // in a FleetChange, only the first 100
}

// FleetChange is what one notification says of the fleet. One of the two lists may be empty.
type FleetChange struct {
	Failing   []FleetCause `json:"failing"`   // causes that are new, or on other minions than was last told
	Recovered []FleetCause `json:"recovered"` // causes that no minion has any more, less the minions that still fail the SLS
}

// FleetCauses groups failures by what failed: the SLS, the state and the reason's code. The keys stay
// the same from one hour to the next, which a reason's message does not.
type FleetCauses map[string]*FleetCause

// Add files a minion's failures. An SLS that was only blocked is left out while another failure explains that.
func (all FleetCauses) Add(m FleetMinion) {
	blocked := func(f Failure) bool { return f.Reason.Code == CodeBlocked }
	failures := slices.DeleteFunc(slices.Clone(m.Failures), blocked)
	if len(failures) == 0 {
		failures = m.Failures
	}
	host, _, _ := strings.Cut(m.ID, ".")
	for _, f := range failures {
		// An id often holds the minion's own name, as in "certificate for web1".
		state := f.State
		if len(host) > 2 {
			state = strings.ReplaceAll(strings.ReplaceAll(state, m.ID, "\t"), host, "\t")
		}
		key := strings.Join([]string{f.SLS, state, string(f.Reason.Code)}, "\n")
		c := all[key]
		if c == nil {
			c = &FleetCause{SLS: f.SLS, State: f.State, Reason: f.Reason, Since: f.Since}
			all[key] = c
		}
		if f.Since.Before(c.Since) {
			c.Since = f.Since
		}
		if c.Count == 0 || c.Minions[c.Count-1] != m.ID {
			c.Minions, c.Count = append(c.Minions, m.ID), c.Count+1
		}
	}
}

// Keys gives the keys of the causes, the widest first.
func (all FleetCauses) Keys() []string {
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(all[b].Count-all[a].Count, strings.Compare(a, b)) })
}

// FleetTarget reads globs on minions' ids, separated by commas. It gives nil for no text.
func FleetTarget(text string) (globs []string, err error) {
	const most = 200
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if globs = strings.Split(text, ","); len(globs) > most {
		return nil, fmt.Errorf("has more than %d parts", most)
	}
	for i := range globs {
		globs[i] = strings.TrimSpace(globs[i])
		if err := CheckGlob(globs[i]); err != nil {
			return nil, fmt.Errorf("must be globs on ids, separated by commas, and %.40q is none: %w", globs[i], err)
		}
	}
	return globs, nil
}
