package saved

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// codeSuspect marks a return that may be a failure or may be healthy data. No allowance covers this code.
	codeSuspect   = ci.CodeOutcomeUnknown
	maxDataDepth  = 32
	suspectAdvice = "Only its exit code would tell, so --allow-unverified does not apply: save it with full_return (salt-api), " +
		"--metadata (salt-call), --batch (salt), or from jobs.list_job."
)

var (
	// namePattern is a minion id, an environment or a path. Salt's messages all have spaces.
	namePattern = regexp.MustCompile(`^[\pL\pN_/]([\pL\pN_.:@+=/-]*[\pL\pN_/])?$`)
	// saltError is what Salt returns in place of a function that it could not call, or that raised.
	saltError = regexp.MustCompile(`^\s*(The minion function caused an exception|Exception occurred in (runner|wheel)|` +
		`(Function )?'[\w.-]+' is (not |un)available|Passed invalid arguments|ERROR executing '|Command required for '|Error: \w+\.\w+$)`)
	// timedOut ends what the cmd module returns for a command that it killed, with retcode 0.
	timedOut = regexp.MustCompile(` : Timed out after [\d.]+ seconds\s*$`)
	// likelyError is how Salt words most other errors, and how a shell does. A healthy command can print the same.
	likelyError = regexp.MustCompile(`^\s*(ERROR|Error|Exception)\b|(?m:^Traceback \(most recent call last\):|^\S*sh: .*(not found|No such file or directory|Permission denied)$)`)
	// stateError is a message of Salt's state compiler.
	stateError = regexp.MustCompile(`\bSLS ['"]|^(Recursive requisite|No matching sls found|Pillar failed to render|The function "state\.|Cannot extend ID|Detected conflicting IDs)`)
)

// searchForFailure looks into a return that the verdict could not check against its function: one that
// came without its exit code, or without the function's name. It can only ever withhold a pass.
func searchForFailure(req ci.Request, v wire.Value, hasRetcode bool) *ci.Reason {
	if req.Expect.Returns != nil && req.Kind != ci.KindOrchestration {
		return nil // the return has met the caller's own rule, which replaces these
	}
	req.Kind, req.Expect.Returns = ci.KindState, nil
	search := failureSearch{req: req, hasRetcode: hasRetcode}
	search.visit(v, 0)
	return cmp.Or(search.failure, search.doubt)
}

type failureSearch struct {
	req            ci.Request
	hasRetcode     bool // Salt gave retcode 0, so an error's text, or a flag deep inside, is only data
	failure, doubt *ci.Reason
}

func (s *failureSearch) visit(v wire.Value, depth int) {
	switch {
	case s.failure != nil:
	case depth > maxDataDepth:
		s.suspect("The return nests too deeply to be searched for failures", "")
	case verdict.IsStates(v):
		s.failure = failureInStates(s.req, v)
	case saysNoReturn(v):
		s.failure = ci.CodeBadReturn.Because("The return tells of a minion that did not answer: %s", v.Str)
	case v.Type == gjson.String:
		s.visitText(v.Str, depth)
	case v.IsArray():
		s.visitList(v, depth)
	case v.IsObject():
		if (depth == 0 || !s.hasRetcode) && reportsFailure(v) {
			s.failure = ci.CodeReturnFailed.Because("The return itself reports a failure: %s", v.Get("@ugly").Raw)
		}
		for _, m := range membersOf(v) {
			s.visit(m.value, depth+1)
		}
	}
}

func (s *failureSearch) visitText(text string, depth int) {
	switch {
	case s.hasRetcode:
	case timedOut.MatchString(text) || saltError.MatchString(text):
		s.failure = ci.CodeReturnFailed.Because("Salt's error came back instead of a result: %s", strings.TrimSpace(text))
	case depth == 0 && (likelyError.MatchString(text) || stateError.MatchString(text)):
		s.suspect("The return reads like an error", text)
	}
}

func (s *failureSearch) visitList(v wire.Value, depth int) {
	items := v.Array()
	switch {
	case s.hasRetcode:
	case isMessages(v) && slices.ContainsFunc(items, func(item wire.Value) bool { return stateError.MatchString(item.Str) }):
		s.failure = ci.CodeRenderError.Because("No state ran").Quoting(wire.Text(v))
	case depth == 0 && isMessages(v):
		s.suspect("A list of messages is how Salt reports a state run that could not start", wire.Text(v))
	case depth == 0 && len(items) == 1 && items[0].Type == gjson.False && !s.req.Allow.FalseReturn:
		s.failure = ci.CodeFalseReturn.Because("The function returned false. If that is a good answer, set allow.false_return.")
	}
	for _, item := range items {
		s.visit(item, depth+1)
	}
}

func (s *failureSearch) suspect(why, text string) {
	s.doubt = cmp.Or(s.doubt, codeSuspect.Because("%s", strings.TrimSpace(why+". "+suspectAdvice+"\n"+text)))
}

func failureInStates(req ci.Request, states wire.Value) *ci.Reason {
	if !hasSteps(states) {
		return verdict.Minion(req, wire.Return{Value: states, Retcode: retcodeInStates(states)}).Reason
	}
	req.Kind, req.Expect = ci.KindOrchestration, ci.Expect{}
	if outcome, _ := verdict.Runner(req, wire.Return{Value: asOrchestration(states)}); outcome.Status == ci.Failed {
		return outcome.Reason
	}
	return nil
}

// reportsFailure knows the fields by which Salt's functions say that they failed.
func reportsFailure(v wire.Value) bool {
	retcode, saltcheck := v.Get("retcode"), v.Get("TEST RESULTS")
	return retcode.Int() != 0 ||
		v.Get("result").Type == gjson.False || v.Get("success").Type == gjson.False ||
		v.Get("error").Str != "" || v.Get("Error").Str != "" || v.Get("ERROR").Str != "" ||
		saltcheck.Get("Failed").Num > 0 || saltcheck.Get("Missing Tests").Num > 0
}

func isName(v wire.Value) bool { return namePattern.MatchString(v.Str) && v.Str != wire.Trimmed }

// isNames reports whether a value is a list of one or more names, as manage.present gives.
func isNames(v wire.Value) bool {
	return v.IsArray() && len(v.Array()) > 0 && !slices.ContainsFunc(v.Array(), func(item wire.Value) bool { return !isName(item) })
}

// isMessages reports whether a value is a list with text in it that is not a name.
func isMessages(v wire.Value) bool {
	return v.IsArray() && slices.ContainsFunc(v.Array(), func(item wire.Value) bool { return item.Type == gjson.String && !isName(item) })
}
