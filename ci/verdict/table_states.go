package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The table's rules for state results inside a return, and for returns inside a state's changes.

const mockedComment = "Not called, mocked"

// mocked knows a state run with mock=True, in which every result is true.
func (c call) mocked(states []state) *ci.Reason {
	if (c.args.on("mock") || !c.args.known) && slices.ContainsFunc(states, func(s state) bool { return s.comment == mockedComment }) {
		return ci.CodeNotApplied.Because("No state ran: with mock=True, Salt says %q and calls each a success. Remove mock.", mockedComment)
	}
	return nil
}

// innerStateRun judges a state run inside another return.
func innerStateRun(c call, v wire.Value) *ci.Reason {
	if !IsStates(v) {
		if v.IsObject() && isEmpty(v) && c.allow.Empty {
			return nil
		}
		return whyNoStates(v)
	}
	states := statesOf(v)
	req := ci.Request{Test: c.dryRun || c.args.on("test") || c.function == "state.test", Allow: c.allow}
	var r ci.Result
	reason := cmp.Or(judgeStates(req, states, &r), c.mocked(states))
	for _, warning := range r.Warnings {
		c.warn(warning)
	}
	if i := slices.IndexFunc(states, state.publishes); reason == nil && i >= 0 {
		return ci.CodeUnverified.Because("%s ran inside %s, where its minions cannot be followed, and Salt passes such a step with a minion down. "+
			"Make it a step of an orchestration, or set allow.unverified.", states[i].label(), c.name())
	}
	return reason
}

// rendered is for the functions that show what an SLS or a top file renders to. A list of texts in
// its place holds the errors.
func rendered(c call, v wire.Value) *ci.Reason {
	if c.runner && strings.HasPrefix(c.function, "state.") {
		v = v.Get("*") // under the master's id
	}
	if v.IsArray() && v.Get("0").Str != "" {
		return ci.CodeRenderError.Because("%s failed", c.name()).Quoting(wire.Text(v))
	}
	return nil
}

func (s state) publishes() bool {
	return (s.function == "salt.state" || s.function == "salt.function") && s.succeeded() && !s.skipped
}

// judgeCalls reads the returns in the changes of a state that called functions.
func (s state) judgeCalls(req ci.Request, warnings *[]string) *ci.Reason {
	if s.pending() || !strings.HasPrefix(s.function, "module.") && s.function != "salt.runner" || !s.changes.IsObject() {
		return nil
	}
	c := call{codeLost: true, inState: true, tookMS: s.durationMS, dryRun: req.DryRun(), allow: req.Allow, warnings: warnings}
	for key, value := range s.changes.ForEach {
		c.function, _, _ = strings.Cut(key.Str, ":") // "cmd.run:2" calls a function a second time
		if c.runner = s.function == "salt.runner"; c.runner || key.Str == "ret" {
			c.function = s.name // "ret" is the old syntax
		}
		reason := c.judge(value)
		if reason != nil && reason.Code == ci.CodeUnverified {
			if s.succeeded() {
				c.warn(s.label() + " passed on Salt's word. " + reason.Message)
			}
		} else if reason != nil {
			return reason
		}
	}
	return nil
}
