package ci

import (
	"slices"
	"strings"
	"time"
)

// Status is where a run, a stage, a step, a minion or a state stands.
type Status string

// A run is Queued, Running, then Passed, Failed, Error or Canceled. A minion is Pending, then
// Passed, Failed, NoReturn or NotRun. A step is Running, then Passed, Failed, NotRun or Unverified.
// A state is Passed, Failed or NotRun.
const (
	Queued     Status = "queued"
	Running    Status = "running"
	Pending    Status = "pending"
	Passed     Status = "passed"
	Failed     Status = "failed"
	Error      Status = "error"
	Canceled   Status = "canceled"
	NoReturn   Status = "no_return"
	NotRun     Status = "not_run"
	Unverified Status = "unverified"
)

// Finished reports whether the status is final.
func (s Status) Finished() bool { return s != Queued && s != Running && s != Pending && s != "" }

// Run is one request and what became of it. Everything in it is masked.
type Run struct {
	ID string `json:"id"`
	Outcome
	Stages     []Stage           `json:"stages,omitempty"`
	Rollback   *Outcome          `json:"rollback,omitempty"` // what became of Request.Rollback, once it began
	Finally    *Outcome          `json:"finally,omitempty"`  // what became of Request.Finally, once it began
	JIDs       []string          `json:"jids"`
	WaitingFor string            `json:"waiting_for,omitempty"` // the id of the run that holds the lock
	Caller     string            `json:"caller"`
	CreatedAt  time.Time         `json:"created_at"`
	StartedAt  time.Time         `json:"started_at,omitzero"`
	FinishedAt time.Time         `json:"finished_at,omitzero"`
	Request    Request           `json:"request"`
	Links      map[string]string `json:"links,omitempty"` // filled in when served, never stored

	// AwaitingApproval says that the last of the Approvals has not been given yet.
	AwaitingApproval bool       `json:"awaiting_approval,omitempty"`
	Approvals        []Approval `json:"approvals,omitempty"`
	// PassedEarlier are the minions that a retry leaves alone, as they passed in the runs before it.
	PassedEarlier []string `json:"passed_earlier,omitempty"`
	// Push is set if a push hook started the run.
	Push *Push `json:"push,omitempty"`
	// Environment is the label that the service had when it took the run, such as "production".
	Environment string `json:"environment,omitempty"`
	// Progress has, sorted by id, the minions that are working and have finished a state.
	Progress []Progress `json:"progress,omitempty"`
	// Direct says that a client carried the run out itself, so that no service knows its id. It is never stored or served.
	Direct bool `json:"-"`
}

// Push is a push to a branch, as its forge delivered it to a hook.
type Push struct {
	Hook   string `json:"hook"`
	Before string `json:"before"`
	After  string `json:"after"`
	Digest string `json:"digest"` // the SHA-256 of the delivery's body
}

// Approval is one wait for a second caller.
type Approval struct {
	Point ApprovalPoint `json:"point"`
	Until time.Time     `json:"until"`        // the run is canceled if nobody has approved by then
	By    string        `json:"by,omitempty"` // the caller who approved
	At    time.Time     `json:"at,omitzero"`
}

// Awaited gives the approval for which the run is waiting, if there is one.
func (r Run) Awaited() (Approval, bool) {
	if !r.AwaitingApproval || len(r.Approvals) == 0 {
		return Approval{}, false
	}
	return r.Approvals[len(r.Approvals)-1], true
}

// Approver gives the caller who approved the run at a point, or "" if nobody has.
func (r Run) Approver(point ApprovalPoint) string {
	if i := slices.IndexFunc(r.Approvals, func(a Approval) bool { return a.Point == point }); i >= 0 {
		return r.Approvals[i].By
	}
	return ""
}

// Outcome is a verdict with its grounds.
type Outcome struct {
	Status   Status   `json:"status"`
	Passed   bool     `json:"passed"`
	Reason   *Reason  `json:"reason,omitempty"`
	Summary  Summary  `json:"summary"`
	Minions  []Minion `json:"minions"` // sorted by id; the worst status across steps; never the master
	Steps    []Step   `json:"steps"`
	Warnings []string `json:"warnings"`
}

// End sets a final status. The reason is nil only for Passed.
func (o *Outcome) End(status Status, reason *Reason) {
	o.Status, o.Passed, o.Reason = status, status == Passed, reason
}

// Minion finds a minion by id.
func (o Outcome) Minion(id string) (Minion, bool) {
	i, found := slices.BinarySearchFunc(o.Minions, id, func(m Minion, id string) int { return strings.Compare(m.ID, id) })
	if !found {
		return Minion{}, false
	}
	return o.Minions[i], true
}

// Tolerates reports whether a result that did not pass was let through. A stored result may not
// know: allow.failures is applied only once the whole fleet has answered.
func (o Outcome) Tolerates(r Result) bool {
	m, _ := o.Minion(r.ID)
	return r.Status != Passed && (r.Tolerated || m.Tolerated)
}

// Summary counts a run's minions. Changed and Tolerated overlap with the statuses.
type Summary struct {
	Total     int `json:"total"`
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	NoReturn  int `json:"no_return"`
	NotRun    int `json:"not_run"`
	Pending   int `json:"pending"`
	Changed   int `json:"changed"` // of any status; in a dry run, would change
	Tolerated int `json:"tolerated"`
}

// Summarize counts minions.
func Summarize(minions []Minion) Summary {
	s := Summary{Total: len(minions)}
	for _, m := range minions {
		switch m.Status {
		case Passed:
			s.Passed++
		case Failed:
			s.Failed++
		case NoReturn:
			s.NoReturn++
		case NotRun:
			s.NotRun++
		default:
			s.Pending++
		}
		if m.Counts.Changed > 0 {
			s.Changed++
		}
		if m.Tolerated {
			s.Tolerated++
		}
	}
	return s
}

// Step is one state of an orchestration. A runner request has one step: the runner.
type Step struct {
	Number   int      `json:"number"`           // from 1, in running order; nested steps follow their parent
	Parent   int      `json:"parent,omitempty"` // the step that started this one's orchestration
	ID       string   `json:"id"`
	Name     string   `json:"name,omitempty"`
	Function string   `json:"function"` // such as salt.state
	SLS      string   `json:"sls,omitempty"`
	Target   string   `json:"target,omitempty"`
	Status   Status   `json:"status"`
	Reason   *Reason  `json:"reason,omitempty"`
	Summary  Summary  `json:"summary"`
	JIDs     []string `json:"jids,omitempty"`

	Changed      bool   `json:"changed,omitempty"`
	Skipped      bool   `json:"skipped,omitempty"`       // passed: its conditions said that it was not needed
	Planned      bool   `json:"planned,omitempty"`       // passed: a dry run only planned it
	Tolerated    bool   `json:"tolerated,omitempty"`     // unverified, and allow.unverified lets it through
	Unnamed      bool   `json:"unnamed,omitempty"`       // Salt has not given its id yet, and ID is the function that it calls
	Overruled    string `json:"overruled,omitempty"`     // why Salt's own result for the step is not ours
	BlockedBy    []int  `json:"blocked_by,omitempty"`    // not run because of these steps
	AfterFailure int    `json:"after_failure,omitempty"` // ran although, or because, this step had failed

	StartMS    float64 `json:"start_ms"` // since the first step began
	DurationMS float64 `json:"duration_ms"`
}

// Title is the step's id or, while that is not known, what the step does.
func (s Step) Title() string {
	if s.Unnamed {
		return "(calls " + s.ID + " on " + s.Target + ")"
	}
	return s.ID
}

// The stages around a run's work. The work itself, in however many waves, has no such name.
const (
	StageRequireUp  = "require_up"
	StageRefresh    = "refresh"
	StageFiles      = "files" // expect.files: before the work, and before a wave that has waited
	StageBeforeWave = FieldBeforeWave
	StageRestart    = "await_restart"
	StageAfterWave  = FieldAfterWave
	StageFilesAfter = "files_after" // expect.files: after each wave
	StageApproval   = "approval"
	StageStillUp    = "still_up" // with require_up: a wave's minions, before the next wave
	StageIdempotent = "check_idempotent"
	StageUpAtEnd    = "up_at_end" // with require_up: all the minions, after everything else
)

// Stage is one part of a rollout's plan. A run that is a single job lists none.
type Stage struct {
	// Name is "canary", "wave 2" or "apply" for the work; otherwise the kind, after its wave if it has one.
	Name     string `json:"name"`
	Kind     string `json:"kind,omitempty"` // a Stage constant; empty for the work itself
	Wave     string `json:"wave,omitempty"` // the name of the work's stage to which it belongs
	Rollback bool   `json:"rollback,omitempty"`
	Finally  bool   `json:"finally,omitempty"`
	Status   Status `json:"status"` // Pending, Running, Passed, Failed, Error, Canceled or NotRun
	Minions  int    `json:"minions"`
}

// Event is one line of a run's progress.
type Event struct {
	Seq     int64     `json:"seq"` // from 1, given by the store
	At      time.Time `json:"at"`
	Type    string    `json:"type"` // "run", "stage", "step", "minion", or "state" for a minion's Progress
	Name    string    `json:"name,omitempty"`
	Kind    string    `json:"kind,omitempty"` // of a stage, as in Stage
	Status  Status    `json:"status"`
	Message string    `json:"message,omitempty"`
	Done    int       `json:"done"` // minions finished so far, of Total; both zero if unknown
	Total   int       `json:"total"`
}

// Cancel is a caller's request to stop a run.
type Cancel struct {
	By    string `json:"by"`
	Force bool   `json:"force,omitempty"`
}
