package ci

import (
	"cmp"
	"regexp"
	"time"
)

// maxApprovalWait covers a long weekend, and leaves a run token, which lasts seven days, time to follow the run.
const maxApprovalWait = 120 * time.Hour

var runIDPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func (r *Request) checkRollout(given fieldSet) *FieldError {
	notZero := func(field string, amount Amount) *FieldError {
		if given[field] && amount.N == 0 {
			return refuse(field, "must be more than zero, or left out")
		}
		return nil
	}
	switch {
	case r.BatchWait > 0 && !given["batch"] && !given["canary"]:
		return refuse("batch_wait", "is the pause between waves, so it needs batch or canary")
	case r.CheckIdempotent && r.Test:
		return refuse("check_idempotent", "does not fit a dry run, which applies nothing to check")
	case given["retry_of"] && !runIDPattern.MatchString(r.RetryOf):
		return refuse("retry_of", "must be the id of a run, as the last lines of its report give it")
	}
	return cmp.Or(notZero("batch", r.Batch), notZero("canary", r.Canary), notZero("subset", r.Subset), r.checkListedIDs(given))
}

func (r *Request) checkRestart(given fieldSet) *FieldError {
	switch err := CheckGlob(r.AwaitRestart.After); {
	case !given["await_restart"]:
		return nil
	case err != nil:
		return refuse("await_restart.after", `must be a glob on the ids of the states that cause the restart, such as "reboot*": %v`, err)
	case r.Expect.NoChanges:
		return refuse("await_restart", "does not fit expect.no_changes: a job that a restart cuts short cannot show that it changed nothing")
	}
	return nil
}

func (r *Request) checkApproval(given fieldSet) *FieldError {
	switch {
	case time.Duration(r.ApprovalWait) > maxApprovalWait:
		return refuse("approval_wait", "is over the limit of 120h")
	case given["approval_wait"] && r.ApprovalWait == 0:
		return refuse("approval_wait", "must be more than zero; leave it out for the default")
	case r.Approval == ApproveCanary && !given["canary"]:
		return refuse("approval", `"canary" waits after the canary, so it needs canary; or use "start"`)
	case given["approval"]:
		return oneOf("approval", string(r.Approval), string(ApproveStart), string(ApproveCanary))
	}
	return nil
}
