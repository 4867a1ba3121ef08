package verdict

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// applying lists the functions that must answer with state results.
var applying = []string{
	"state.apply", "state.sls", "state.highstate", "state.top", "state.single", "state.sls_id",
	"state.high", "state.template", "state.template_str", "state.test", "state.pkg", "state.run_request",
}

const maxWarnings = 20 // of one result

var busyText = regexp.MustCompile(`^The function "state\.[^"]*" is running as PID \d+ and was started at .* with jid (\S+)$`)

// Minion judges one minion's return.
func Minion(req ci.Request, ret wire.Return) ci.Result {
	r := ci.Result{Minion: ci.Minion{ID: ret.Minion, Status: ci.Passed}, JID: ret.JID, Retcode: ret.Retcode}
	mustBeStates := req.Kind == ci.KindState || req.Kind == ci.KindHighstate ||
		slices.Contains(applying, ret.Function) || slices.Contains(applying, req.Function)
	c := newCall(req, ret, &r.Warnings)
	if req.Kind != ci.KindRunner && req.Kind != ci.KindOrchestration { // there it is about the master's return
		c.expected = req.Expect.Returns
	}
	exitedWell := ret.Retcode != nil && *ret.Retcode == 0 // so its words are a command's own
	switch {
	case ret.Out == "no_return" || strings.HasPrefix(ret.Value.Str, "Minion did not return.") && !exitedWell:
		return Silent(ret.Minion)
	case IsStates(ret.Value):
		states := statesOf(ret.Value)
		r.Reason = cmp.Or(judgeStates(req, states, &r), c.mocked(states), unexpectedReturn(c.name(), c.expected, ret.Value))
	case ret.Value.Str == wire.Trimmed:
		r.Reason = ci.CodeBadReturn.Because("Its return is over Salt's max_event_size, and only the placeholder VALUE_TRIMMED is left of it. " +
			"Print less, or raise that setting on the minion and on the master.")
	case isPlaceholder(ret.Value):
		r.Reason = ci.CodeBadReturn.Because("Salt gave a placeholder, not a result (a queued or missing return): %s", ret.Value.Raw)
	case mustBeStates && req.Allow.Empty && c.expected == nil && isEmptyStateRun(ret):
		return r
	case mustBeStates:
		r.Reason = whyNoStates(ret.Value)
	default:
		if r.Reason = judgeFunction(c, ret); r.Reason != nil && req.Kind == ci.KindFunction && isUnavailable(req.Function, ret.Value) {
			r.Effect = ci.EffectUntouched
		}
	}
	if r.States == nil {
		r.Return = json.RawMessage(ret.Value.Raw)
	}
	if r.Reason == nil {
		r.Reason = flaggedFailure(ret)
	}
	if r.Reason != nil {
		r.Status = ci.Failed
	}
	if isUnverified(r.Minion) {
		r.Status = ci.NoReturn
	}
	return r
}

// Silent is the result of a minion that did not return.
func Silent(id string) ci.Result {
	return Absent(id, ci.CodeSilent.Because("No return. Its state is unknown, and it may still run the job: check that its salt-minion runs and reaches the master."))
}

// Unknown is the result of a listed id that the master has no key for.
func Unknown(id string) ci.Result {
	return Absent(id, ci.CodeUnknownMinion.Because("Salt knows no minion of this name: check its spelling, and that its key is accepted."))
}

// Absent is the result of a minion from which no return can be had.
func Absent(id string, why *ci.Reason) ci.Result {
	return ci.Result{Minion: ci.Minion{ID: id, Status: ci.NoReturn, Reason: why}}
}

// HeldBy gives the jid of the state run for whose sake a minion refused to run anything, or "".
// Salt also names the runs that it is refusing at that moment, in no order, so this is the oldest.
func HeldBy(v wire.Value) string {
	if jids := holders(v); len(jids) > 0 {
		return slices.Min(jids)
	}
	return ""
}

// RefusesCopy reports whether a return refuses a job that the minion has already, and which may still run.
func RefusesCopy(v wire.Value, jid string) bool { return slices.Contains(holders(v), jid) }

// holders gives the jids that a minion's refusal names, or none for any other return.
func holders(v wire.Value) (jids []string) {
	if !v.IsArray() {
		return nil
	}
	for _, line := range v.Array() {
		match := busyText.FindStringSubmatch(line.Str)
		if match == nil {
			return nil
		}
		jids = append(jids, match[1])
	}
	return jids
}

// isEmptyStateRun knows the return of a state run that had no states. Salt may give that retcode 2,
// as it does for a failed state.
func isEmptyStateRun(ret wire.Return) bool {
	return ret.Value.Raw == "{}" && (ret.Retcode == nil || *ret.Retcode == 0 || *ret.Retcode == 2)
}

// isPlaceholder knows what stands for a return that is missing, trimmed or still to come.
func isPlaceholder(v wire.Value) bool {
	return !v.Exists() || v.Str == wire.Trimmed || IsQueued(v)
}

// flaggedFailure gives a reason if Salt's own retcode or success flag says that a return failed. Those can
// fail a return, and never pass one.
func flaggedFailure(ret wire.Return) *ci.Reason {
	switch {
	case ret.Retcode != nil && *ret.Retcode != 0:
		return ci.CodeRetcode.Because("No failure shows in the return, but Salt gives it retcode %d: see the minion's log.", *ret.Retcode)
	case ret.Success != nil && !*ret.Success:
		return ci.CodeRetcode.Because("No failure shows in the return, but Salt does not call it a success: see the minion's log.")
	}
	return nil
}

// judgeStates puts the states and their counts into r, and gives the first reason why they do not pass.
func judgeStates(req ci.Request, states []state, r *ci.Result) *ci.Reason {
	dryRun := req.DryRun()
	r.States = make([]ci.State, len(states))
	var cause *ci.Reason
	for i, s := range states {
		if failure := s.judgeCalls(req, &r.Warnings); failure != nil {
			text, _, _ := strings.Cut(failure.Message, `{"`) // a quoted map stays in the changes, where masking knows its keys
			if s.succeeded() {
				s.result, s.comment = gjson.Parse("false"), "Salt called it a success. "+text
			} else if failure.Code != ci.CodeFalseReturn {
				s.comment += "\n" + text // Salt's own comment may say only that the function was executed
			}
		}
		r.States[i] = s.judged(dryRun)
		r.DurationMS += s.durationMS
		countState(&r.Counts, r.States[i])
		if r.States[i].Status == ci.Failed && cause == nil {
			cause = s.failure()
		}
		if warning := s.warning(dryRun); warning != "" && r.States[i].Status == ci.Passed && len(r.Warnings) < maxWarnings {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	if i := slices.IndexFunc(states, state.blocked); cause == nil && i >= 0 {
		cause = states[i].failure()
	}
	if cause == nil && req.Expect.NoChanges {
		cause = unexpectedChanges(req, r)
	}
	return cause
}

func countState(counts *ci.Counts, s ci.State) {
	counts.States++
	switch s.Status {
	case ci.Passed:
		counts.Passed++
	case ci.NotRun:
		counts.NotRun++
	default:
		counts.Failed++
	}
	if s.Changed {
		counts.Changed++
	}
}

func unexpectedChanges(req ci.Request, r *ci.Result) *ci.Reason {
	var ids []string
	ignored := ci.CompileGlobs(req.Expect.IgnoreChanges)
	for i, s := range r.States {
		if s.Changed && !ignored.Match(s.ID) {
			ids, r.UnexpectedChanges = append(ids, s.ID), append(r.UnexpectedChanges, i)
		}
	}
	if ids == nil {
		return nil
	}
	verb := "changed"
	if req.DryRun() {
		verb = "would change"
	}
	return ci.CodeChanged.Because("No change was expected, but these %s: %s. A state that always runs belongs in expect.ignore_changes.",
		verb, strings.Join(ids, ", "))
}

// whyNoStates explains what a state run gave instead of state results.
func whyNoStates(v wire.Value) *ci.Reason {
	switch {
	case HeldBy(v) != "":
		return ci.CodeBusy.Because("Nothing ran: another state run, jid %s, holds the minion. Run again when it ends, or raise busy_wait.", HeldBy(v))
	case v.IsArray() && len(v.Array()) > 0:
		return ci.CodeRenderError.Because("No state ran").Quoting(wire.Text(v))
	case v.IsObject() && len(v.Map()) == 0:
		return ci.CodeNoStates.Because("No state results came back, so nothing was proved. The SLS rendered no states, or nothing changed " +
			"and the minion has state_data: terse, which leaves unchanged states out. If a state run is meant to be empty, set allow.empty.")
	case v.Type == gjson.String && v.Str != "":
		return ci.CodeBadReturn.Because("Text came back instead of state results: %s", v.Str)
	}
	return ci.CodeBadReturn.Because("This came back instead of state results: %s", v.Raw)
}

// judgeFunction judges a return that need not be state results: by its retcode, and then by the table.
func judgeFunction(c call, ret wire.Return) *ci.Reason {
	switch {
	case ret.Retcode != nil && *ret.Retcode != 0:
		return ci.CodeRetcode.Because("%s failed, exit %d", c.name(), *ret.Retcode).Quoting(wire.Text(ret.Value))
	case ret.Success != nil && !*ret.Success:
		return ci.CodeRetcode.Because("%s failed", c.name()).Quoting(wire.Text(ret.Value))
	case ret.Retcode != nil:
		return c.judge(ret.Value)
	case isRenderError(ret):
		return ci.CodeRenderError.Because("No state ran").Quoting(wire.Text(ret.Value))
	}
	c.codeLost, c.warnings = true, new([]string) // the return can still show a failure, but cannot pass
	return cmp.Or(c.judge(ret.Value), ci.CodeUnverified.Because("The return came without its exit code, so it proves nothing. "+
		"Salt keeps the code with full_return (salt-api), --metadata (salt-call), --batch (salt), or in jobs.list_job."))
}

// isUnavailable knows the answer of a minion that does not have the function. "Passed invalid
// arguments" is no such proof: Salt says that of any TypeError, however far the function had got.
func isUnavailable(function string, v wire.Value) bool {
	module, _, _ := strings.Cut(function, ".")
	return strings.HasPrefix(v.Str, "'"+function+"' is not available.") || strings.HasPrefix(v.Str, "'"+module+"' __virtual__ returned False")
}

var renderErrorText = regexp.MustCompile(`^(Rendering SLS '|No matching sls found for '|Pillar failed to render|The function "state\.)`)

// isRenderError knows the errors of a state run whose output was saved with no word of what ran.
// It only ever turns "unverified" into "failed".
func isRenderError(ret wire.Return) bool {
	return ret.Function == "" && ret.Value.IsArray() && renderErrorText.MatchString(ret.Value.Get("0").Str)
}
