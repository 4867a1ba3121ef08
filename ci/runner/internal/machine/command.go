package machine

import (
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// publishOf gives the function of a request for minions, and its arguments.
func publishOf(req ci.Request) exchange.Call {
	call := exchange.Call{Work: true, StartEvent: true, Function: req.Function, Args: req.Args, Kwargs: req.Kwargs}
	if req.Kind != ci.KindFunction {
		call.Function, call.Kwargs = "state.apply", stateKwargs(req)
		call.Kwargs["queue"] = false // a minion's state_queue would run it later, under another jid
	}
	return call
}

// runnerOf gives the runner of a request for the master, and its arguments.
func runnerOf(req ci.Request) exchange.Call {
	if req.Kind == ci.KindOrchestration {
		return exchange.Call{Function: "state.orchestrate", Kwargs: stateKwargs(req)}
	}
	return exchange.Call{Function: req.Function, Args: req.Args, Kwargs: req.Kwargs}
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
