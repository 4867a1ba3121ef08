package ci

import (
	"fmt"
	"strings"
)

// Reason says why something did not pass. Programs read the code; the message says what to do.
// A minion's message never names the minion, so that identical failures can be shown once.
type Reason struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`

	// Lead is set if the message goes on to quote Salt's output: it is the message's start, before that.
	Lead string `json:"lead,omitempty"`
	// SumsUp says that the cause is in the reasons of minions or steps, which the message only counts or repeats.
	SumsUp bool `json:"sums_up,omitempty"`
}

// afterLead stands between a reason's lead and the output that it quotes.
const afterLead = ": "

// Quoting makes the message a lead, and adds Salt's output to it, if there is any.
func (r *Reason) Quoting(output string) *Reason {
	if output == "" {
		return r
	}
	return &Reason{Code: r.Code, Message: r.Message + afterLead + output, Lead: r.Message}
}

// Output gives what the message quotes after its lead, if it has one.
func (r *Reason) Output() (output string, quoted bool) {
	if output, quoted = strings.CutPrefix(r.Message, r.Lead+afterLead); !quoted || r.Lead == "" {
		return "", false
	}
	return output, true
}

// Code is a stable name for a kind of cause.
type Code string

// Because gives a reason with this code.
func (c Code) Because(format string, args ...any) *Reason {
	return &Reason{Code: c, Message: fmt.Sprintf(format, args...)}
}

// SummingUp is Because for a reason that only counts or repeats those of minions or steps.
func (c Code) SummingUp(format string, args ...any) *Reason {
	return &Reason{Code: c, Message: fmt.Sprintf(format, args...), SumsUp: true}
}

// Why a minion or a step did not pass.
const (
	CodeStateFailed   Code = "state_failed"
	CodeRenderError   Code = "render_error"
	CodeNoStates      Code = "no_states"
	CodeNotApplied    Code = "not_applied"
	CodeRetcode       Code = "retcode"
	CodeFalseReturn   Code = "false_return"
	CodeBadReturn     Code = "bad_return"
	CodeBusy          Code = "busy"
	CodeChanged       Code = "changed"
	CodeNotIdempotent Code = "not_idempotent"
	CodeSilent        Code = "silent"
	CodeJobLost       Code = "job_lost"
	CodeStopped       Code = "stopped"
	CodeUnknownMinion Code = "unknown_minion"
	CodeNotTargeted   Code = "not_targeted"
	CodeBlocked       Code = "blocked"
	CodeRunnerFailed  Code = "runner_failed"
	CodeDryRunIgnored Code = "dry_run_ignored"
	CodeDuplicateID   Code = "duplicate_id"
	CodeUnverified    Code = "unverified"

	CodeReturnFailed     Code = "return_failed"
	CodeUnexpectedReturn Code = "unexpected_return"
	CodeNotBack          Code = "not_back"
	CodeNotChecked       Code = "not_checked"
)

// Why a run failed.
const (
	CodeMinionsFailed  Code = "minions_failed"
	CodeNoMinions      Code = "no_minions"
	CodeTooFewMinions  Code = "too_few_minions"
	CodeStepFailed     Code = "step_failed"
	CodeMinionsDown    Code = "minions_down"
	CodeRefreshFailed  Code = "refresh_failed"
	CodeRolloutStopped Code = "rollout_stopped"
	CodeFinallyFailed  Code = "finally_failed"
	CodeStaleFiles     Code = "stale_files"

	CodeBeforeWaveFailed Code = "before_wave_failed"
	CodeAfterWaveFailed  Code = "after_wave_failed"
)

// Why a run ended as an error, or was canceled.
const (
	CodeSaltUnreachable Code = "salt_unreachable"
	CodeLoginFailed     Code = "salt_login_failed"
	CodeDenied          Code = "salt_denied"
	CodeClientDisabled  Code = "salt_client_disabled"
	CodeSaltError       Code = "salt_error"
	CodePublishUnknown  Code = "publish_unknown"
	CodeOutcomeUnknown  Code = "outcome_unknown"
	CodeRanTwice        Code = "ran_twice"
	CodeUnknownJob      Code = "unknown_job"
	CodeTimeout         Code = "timeout"
	CodeCanceled        Code = "canceled"
	CodeNotApproved     Code = "not_approved"
	CodeInternal        Code = "internal"
)
