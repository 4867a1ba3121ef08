package saved

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// describe fills in the request from the output. The arguments are there so that masking learns their secrets.
func (e *evidence) describe(req ci.Request) ci.Request {
	req.Kind = ci.KindFunction
	var args, functions []string
	for _, job := range e.jobs {
		functions, args = append(functions, job.Function), append(args, job.Args.Raw)
	}
	for _, ret := range e.returns() {
		functions, args = append(functions, ret.Function), append(args, ret.Args.Raw)
	}
	if slices.ContainsFunc(e.minions, func(a answer) bool { return a.isStates }) || len(e.runners) > 0 && verdict.IsStates(e.runners[0].Value) {
		req.Kind = ci.KindState // so a list or an empty map from another minion is a failure too
	}
	if functions = distinct(functions); len(functions) == 1 && req.Kind == ci.KindFunction {
		req.Function = strings.TrimPrefix(functions[0], "runner.")
	}
	for _, raw := range distinct(args) {
		var decoded []any
		decoder := json.NewDecoder(strings.NewReader(raw))
		decoder.UseNumber()
		_ = decoder.Decode(&decoded) // what is not a list holds no arguments
		req.Args = append(req.Args, decoded...)
	}
	switch {
	case len(e.runners) == 0:
	case verdict.IsOrchestration(e.runners[0].Value):
		req.Kind, req.Function = ci.KindOrchestration, ""
	default:
		req.Kind = ci.KindRunner
	}
	return req
}

// fillCalls gives each return the function and arguments of its job, where it lacks its own.
func (e *evidence) fillCalls() {
	jobs := map[string]wire.Job{}
	for _, job := range e.jobs {
		if job.JID != "" && job.Function != "" {
			jobs[job.JID] = job
		}
	}
	for i := range e.minions {
		ret := &e.minions[i]
		if ret.Function == "" {
			ret.Function = jobs[ret.JID].Function
		}
		if !ret.Args.Exists() {
			ret.Args = jobs[ret.JID].Args
		}
	}
}

// returns gives the runners' returns, and the minions' without their values.
func (e *evidence) returns() []wire.Return {
	all := slices.Clone(e.runners)
	for _, a := range e.minions {
		all = append(all, a.Return)
	}
	return all
}

func (e *evidence) jids() []string {
	jids := []string{}
	for _, job := range e.jobs {
		jids = append(jids, job.JID)
	}
	for _, ret := range e.returns() {
		jids = append(jids, ret.JID)
	}
	return distinct(jids)
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}
