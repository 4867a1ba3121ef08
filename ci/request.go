package ci

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"
)

// Kind is the sort of work that a request asks for.
type Kind string

// The kinds of work.
const (
	KindState         Kind = "state"
	KindHighstate     Kind = "highstate"
	KindOrchestration Kind = "orchestration"
	KindFunction      Kind = "function"
	KindRunner        Kind = "runner"
	KindJob           Kind = "job"
)

// Targeted reports whether work of this kind is sent to a target of minions.
func (k Kind) Targeted() bool { return k == KindState || k == KindHighstate || k == KindFunction }

// AppliesStates reports whether work of this kind has a pillar and a saltenv.
func (k Kind) AppliesStates() bool { return slices.Contains(stateKinds, k) }

// Request is the work that a caller asks for. Numbers in Pillar, Args and Kwargs are json.Number.
type Request struct {
	Kind       Kind           `json:"kind,omitempty"`
	Target     string         `json:"target,omitempty"` // a list is joined with commas
	TargetType string         `json:"target_type,omitempty"`
	SLS        []string       `json:"sls,omitempty"`
	Pillar     map[string]any `json:"pillar,omitempty"`
	Saltenv    string         `json:"saltenv,omitempty"`
	Pillarenv  string         `json:"pillarenv,omitempty"`
	Exclude    []Exclusion    `json:"exclude,omitempty"`
	Test       bool           `json:"test,omitempty"`
	Function   string         `json:"function,omitempty"`
	Args       []any          `json:"args,omitempty"`
	Kwargs     map[string]any `json:"kwargs,omitempty"`
	JID        string         `json:"jid,omitempty"`

	Timeout   Duration `json:"timeout,omitzero"`
	OnTimeout string   `json:"on_timeout,omitempty"` // "stop", or "leave" (the default)
	Silence   Duration `json:"silence,omitzero"`
	Expect    Expect   `json:"expect,omitzero"`
	Allow     Allow    `json:"allow,omitzero"`
	Secrets   []string `json:"secrets,omitempty"`
	ShowDiffs bool     `json:"show_diffs,omitempty"`
	Name      string   `json:"name,omitempty"`
	Source    Source   `json:"source,omitzero"`

	Batch           Amount    `json:"batch,omitzero"`
	Canary          Amount    `json:"canary,omitzero"`
	BatchWait       Duration  `json:"batch_wait,omitzero"`
	Subset          Amount    `json:"subset,omitzero"`
	RequireUp       bool      `json:"require_up,omitempty"`
	Refresh         bool      `json:"refresh,omitempty"`
	Lock            string    `json:"lock,omitempty"`
	BusyWait        *Duration `json:"busy_wait,omitempty"` // nil is the default; zero is not to wait
	CheckIdempotent bool      `json:"check_idempotent,omitempty"`

	AwaitRestart AwaitRestart  `json:"await_restart,omitzero"`
	Approval     ApprovalPoint `json:"approval,omitempty"`
	ApprovalWait Duration      `json:"approval_wait,omitzero"`
	RetryOf      string        `json:"retry_of,omitempty"` // the id of a run
	RetryFor     Duration      `json:"retry_for,omitzero"` // only inside BeforeWave and AfterWave

	// The requests around the work. Each of the first three may leave out its target: see TakesMinions.
	BeforeWave *Request `json:"before_wave,omitempty"`
	AfterWave  *Request `json:"after_wave,omitempty"`
	Rollback   *Request `json:"rollback,omitempty"`
	Finally    *Request `json:"finally,omitempty"`
}

// The fields that hold the requests around the work.
const (
	FieldBeforeWave = "before_wave"
	FieldAfterWave  = "after_wave"
	FieldRollback   = "rollback"
	FieldFinally    = "finally"
)

var aroundFields = []string{FieldBeforeWave, FieldAfterWave, FieldRollback, FieldFinally}

// Field gives the address of the field with that name, such as FieldFinally, so that it can be read or set.
func (r *Request) Field(name string) **Request {
	return map[string]**Request{
		FieldBeforeWave: &r.BeforeWave, FieldAfterWave: &r.AfterWave, FieldRollback: &r.Rollback, FieldFinally: &r.Finally,
	}[name]
}

// Around gives those of the requests around the work that are set, by field, in running order.
func (r Request) Around() iter.Seq2[string, Request] {
	return func(yield func(string, Request) bool) {
		for _, name := range aroundFields {
			if inner := *r.Field(name); inner != nil && !yield(name, *inner) {
				return
			}
		}
	}
}

// TakesMinions reports whether a request around the work has no target of its own, and so runs on
// the minions of the wave, or on those where the work ran.
func (r Request) TakesMinions() bool { return r.Kind.Targeted() && r.Target == "" }

// AwaitRestart says after which states a minion restarts.
type AwaitRestart struct {
	After  string   `json:"after"` // a glob on state ids
	Within Duration `json:"within,omitzero"`
}

// Limit is how long a minion may take to come back.
func (a AwaitRestart) Limit() time.Duration { return cmp.Or(time.Duration(a.Within), 10*time.Minute) }

// ApprovalPoint is where a run waits for an approval.
type ApprovalPoint string

// A run can wait before anything is sent to Salt, and after its canary.
const (
	ApproveStart  ApprovalPoint = "start"
	ApproveCanary ApprovalPoint = "canary"
)

// Exclusion names one SLS or one state id to leave out, as Salt spells it.
type Exclusion struct {
	SLS string `json:"sls,omitempty"`
	ID  string `json:"id,omitempty"`
}

// Expect tightens the verdict.
type Expect struct {
	Minions       []string `json:"minions,omitempty"`
	MinMinions    int      `json:"min_minions,omitempty"`
	NoChanges     bool     `json:"no_changes,omitempty"`
	IgnoreChanges []string `json:"ignore_changes,omitempty"` // globs on the ids of states that always run

	// Returns is what a function or a runner must return or, for a map, contain. It is JSON, so that
	// an expected null differs from no expectation.
	Returns json.RawMessage `json:"returns,omitempty"`

	Files Files `json:"files,omitempty"`
}

// Allow loosens the verdict. The report shows each loosening.
type Allow struct {
	Missing     []string `json:"missing,omitempty"` // globs on minion ids
	Failures    Amount   `json:"failures,omitzero"`
	Empty       bool     `json:"empty,omitempty"` // no minion matched, or an SLS rendered no states
	FalseReturn bool     `json:"false_return,omitempty"`
	Unverified  bool     `json:"unverified,omitempty"`
}

// Source is the CI job that asked, as the caller describes it. Nothing in it is verified.
type Source struct {
	URL     string `json:"url,omitempty"`
	Project string `json:"project,omitempty"`
	Ref     string `json:"ref,omitempty"`
	Commit  string `json:"commit,omitempty"`
	User    string `json:"user,omitempty"`
}

// TimeLimit is how long the run may take, time queued aside.
func (r Request) TimeLimit() time.Duration { return cmp.Or(time.Duration(r.Timeout), 2*time.Hour) }

// SilenceLimit is how long a minion may neither return nor confirm that it is working.
func (r Request) SilenceLimit() time.Duration {
	return cmp.Or(time.Duration(r.Silence), 30*time.Second)
}

// BusyLimit is how long a minion that another state run holds is tried again.
func (r Request) BusyLimit() time.Duration {
	if r.BusyWait == nil {
		return 5 * time.Minute
	}
	return time.Duration(*r.BusyWait)
}

// ApprovalLimit is how long the run waits for each approval.
func (r Request) ApprovalLimit() time.Duration {
	return cmp.Or(time.Duration(r.ApprovalWait), 24*time.Hour)
}

// DryRun reports whether the caller asked Salt to change nothing.
func (r Request) DryRun() bool {
	if r.Kind == KindFunction {
		return r.Function == "state.test" || strings.HasPrefix(r.Function, "state.") && r.Kwargs["test"] == true
	}
	return r.Test
}

// Listed gives the ids of a list target, and nil for every other target type.
func (r Request) Listed() []string {
	if r.TargetType != "list" {
		return nil
	}
	return strings.FieldsFunc(r.Target, func(c rune) bool { return c == ',' })
}

// Title says in a few words what was asked, such as "state app on web*".
func (r Request) Title() string {
	words := []string{string(r.Kind), strings.Join(r.SLS, ","), r.Function, r.JID}
	if r.Target != "" {
		words = append(words, "on", r.Target)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// UnmarshalJSON reads a request that was checked before, and may be masked. Numbers stay as written.
func (r *Request) UnmarshalJSON(data []byte) error {
	type plain Request
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*plain)(r))
}
