package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// aimed gives a command for these minions or, if they are nil, for the request's own target.
func aimed(req ci.Request, minions []string) saltclient.Command {
	if minions == nil {
		minions = req.Listed()
	}
	return saltclient.Command{Target: req.Target, TargetType: req.TargetType, List: minions}
}

// requestOf gives what a stage of this kind asks of a minion, which is also what it is judged by.
func requestOf(req ci.Request, kind string) ci.Request {
	switch kind {
	case ci.StageRequireUp:
		return ci.Request{Kind: ci.KindFunction, Function: "test.ping"}
	case ci.StageRefresh:
		return ci.Request{Kind: ci.KindFunction, Function: "saltutil.refresh_pillar", Kwargs: map[string]any{"wait": true}}
	case ci.StageIdempotent:
		req.Test, req.Expect.NoChanges = true, true
	}
	return req
}

// call gives the function of a request for minions, and its arguments.
func call(req ci.Request) (function string, args []any, kwargs map[string]any) {
	if req.Kind == ci.KindFunction {
		return req.Function, req.Args, req.Kwargs
	}
	kwargs = stateKwargs(req)
	kwargs["queue"] = false // a minion's state_queue would run it later, under another jid
	return "state.apply", nil, kwargs
}

// stateKwargs serves state.apply and state.orchestrate alike. Without mods it is a highstate.
func stateKwargs(req ci.Request) map[string]any {
	kwargs := map[string]any{}
	set := func(name string, given bool, value any) {
		if given {
			kwargs[name] = value
		}
	}
	set("mods", req.Kind != ci.KindHighstate, strings.Join(req.SLS, ","))
	set("pillar", len(req.Pillar) > 0, req.Pillar)
	set("saltenv", req.Saltenv != "", req.Saltenv)
	set("pillarenv", req.Pillarenv != "", req.Pillarenv)
	set("exclude", len(req.Exclude) > 0, req.Exclude)
	set("test", req.Test, true)
	return kwargs
}

// nameArguments protects a positional string such as "A=b cmd", which a minion would take for a
// keyword, by passing it and those after it under the names that the function gives them.
func (r *Runner) nameArguments(ctx context.Context, command saltclient.Command, silence time.Duration) (saltclient.Command, error) {
	first := slices.IndexFunc(command.Args, func(arg any) bool {
		text, _ := arg.(string)
		return wire.LooksLikeKeyword(text)
	})
	if first < 0 {
		return command, nil
	}
	var names []string
	answered := false
	q := question{Command: command, wait: silence}
	q.Function, q.Args, q.Kwargs = "sys.argspec", []any{command.Function}, nil
	asking, enough := context.WithCancel(ctx)
	defer enough()
	q.hear = func(ret wire.Return) {
		answered = true
		if spec := ret.Value.Map()[command.Function]; spec.Exists() && names == nil {
			names = append([]string{}, wire.Strings(spec.Get("args"))...)
			enough()
		}
	}
	if err := r.ask(asking, q); names == nil && err != nil {
		return command, err
	}
	if !answered {
		return command, reasonError{ci.CodeSilent.Because("No minion of the target said within %s what the arguments of %s are called. "+
			"Nothing was run: check that the target's minions are up, or raise silence.", silence, command.Function)}
	}
	kwargs := map[string]any{}
	maps.Copy(kwargs, command.Kwargs)
	for i := first; i < len(command.Args); i++ {
		if i >= len(names) || kwargs[names[i]] != nil {
			return command, fmt.Errorf("a minion would take args[%d] for a keyword, and no minion gave a free name for args[%d] of %s. "+
				"Nothing was run: pass it in kwargs", first, i, command.Function)
		}
		kwargs[names[i]] = command.Args[i]
	}
	command.Args, command.Kwargs = command.Args[:first], kwargs
	return command, nil
}
