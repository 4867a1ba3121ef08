package admit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

// checkApproval reports whether a run must wait to start although its request may not say so. It
// refuses a request that nobody could approve knowingly, or that only looks as if it waits.
func (g Gate) checkApproval(ctx context.Context, id auth.Identity, s runner.Submission) (needed bool, err error) {
	req := s.Request
	needed = id.NeedsApproval(req)
	if !needed && req.RetryOf != "" {
		earlier, err := g.Store.Get(ctx, req.RetryOf)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // a request that is sent again may outlast that run
			return false, StoreError{err}
		}
		needed = skipsApproval(earlier, s)
	}
	switch {
	case needed || req.Approval != "":
		if field := maskedSubject(mask.New(g.Patterns, req).Request(req)); field != "" {
			return false, &ci.FieldError{Field: field, Message: "would be masked as a secret, so the approver could not see what is to run where. " +
				"Take it out of secrets, or write it so that it holds no secret"}
		}
	case req.ApprovalWait != 0 && !id.HasNeedsApproval():
		return false, &ci.FieldError{Field: "approval_wait", Message: `does not make this run wait: add approval ("start" or "canary"), or leave it out`}
	}
	return needed, nil
}

// skipsApproval reports whether a retry could reach minions that the earlier run was to reach only
// after an approval, which it never got. The retry has fewer minions, so its canary takes later ones.
func skipsApproval(earlier ci.Run, retry runner.Submission) bool {
	if slices.ContainsFunc(earlier.Approvals, func(a ci.Approval) bool { return a.By == "" }) {
		return true
	}
	endedBeforeIt := slices.ContainsFunc(earlier.Stages, func(s ci.Stage) bool { return s.Kind == ci.StageApproval && s.Status != ci.Passed })
	waitsThereToo := len(retry.Fleet) == len(earlier.Minions) && retry.Request.Approval == ci.ApproveCanary && retry.Request.Canary == earlier.Request.Canary
	return endedBeforeIt && !waitsThereToo
}

// maskedSubject names a field of a masked request that hides on which minions it runs, or which
// states. The fields sls and function are never masked, but state.apply takes its SLS as an argument.
func maskedSubject(req ci.Request) string {
	switch runsStates := strings.HasPrefix(req.Function, "state."); {
	case ci.HasMasked(req.Target):
		return "target"
	case runsStates && len(req.Args) > 0 && ci.HasMasked(req.Args[0]):
		return "args[0]"
	case runsStates && ci.HasMasked(req.Kwargs["mods"]):
		return "kwargs.mods"
	}
	for field, inner := range req.Around() {
		if name := maskedSubject(inner); name != "" {
			return field + "." + name
		}
	}
	return ""
}
