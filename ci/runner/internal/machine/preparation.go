package machine

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// preparation is what comes before a publish to minions. It makes sure that Salt can be heard. And
// it protects a positional string such as "A=b cmd", which a minion would take for a keyword, by
// passing it and those after it under the names that the function gives them.
type preparation struct {
	call    exchange.Call
	connect *exchange.Retry
	first   int           // the first argument that needs a name, or -1
	argspec *job.Question // nil if none does

	processes *job.Processes // nil unless the work may restart its minions

	connectedAt time.Time
	settled     bool // every question is over
}

func newConnect(patience time.Duration) *exchange.Retry {
	return exchange.NewRetry(exchange.Call{Kind: exchange.Connect}, patience)
}

func newPreparation(call exchange.Call, patience, silence time.Duration) *preparation {
	p := &preparation{call: call, connect: newConnect(patience)}
	p.first = slices.IndexFunc(call.Args, func(arg any) bool {
		text, _ := arg.(string)
		return wire.LooksLikeKeyword(text)
	})
	if p.first >= 0 {
		p.argspec = &job.Question{
			Call: exchange.Call{Target: call.Target, Function: "sys.argspec", Args: []any{call.Function}},
			Wait: silence, AtLeastOne: true,
		}
	}
	return p
}

func (p *preparation) observe(r *exchange.Round, event wire.Event) {
	p.argspec.Observe(r, event)
	p.processes.Observe(r, event)
}

// advance reports whether call is ready to be published, or why it never will be.
func (p *preparation) advance(r *exchange.Round) (done bool, failure *ci.Reason) {
	connected := p.connect.Advance(r)
	if connected != nil && p.connectedAt.IsZero() {
		p.connectedAt = r.Now
	}
	switch {
	case connected == nil:
		return false, nil
	case connected.Failure != nil:
		return true, connected.Failure
	case p.settled:
		return true, nil
	case p.processes != nil: // states, which have no positional arguments
		done = p.processes.Advance(r)
		return done, p.processes.Failure
	case p.argspec == nil:
		return true, nil
	}
	over := p.argspec.Advance(r)
	for _, id := range slices.Sorted(maps.Keys(p.argspec.Answers)) {
		if spec := p.argspec.Answers[id].Value.Map()[p.call.Function]; spec.Exists() {
			return true, p.nameArguments(wire.Strings(spec.Get("args")))
		}
	}
	switch {
	case !over || p.argspec.Failure != nil:
		return over, p.argspec.Failure
	case len(p.argspec.Answers) > 0:
		return true, p.nameArguments(nil)
	}
	return true, ci.CodeSilent.Because("No minion of the target answered within %s, so nothing was run: check the target, and that its minions "+
		"run and reach the master. They were asked for the names of the arguments of %s.", p.argspec.Wait, p.call.Function)
}

// settle ends the questions. If they took time, Salt may have gone down meanwhile, and a publish
// to a proxy in front of it would have an unknown outcome. So the preparation then connects again.
func (p *preparation) settle(r *exchange.Round, patience time.Duration) {
	if p.settled = true; r.Now.After(p.connectedAt) {
		p.connect = newConnect(patience)
	}
}

func (p *preparation) nameArguments(names []string) *ci.Reason {
	kwargs := map[string]any{}
	maps.Copy(kwargs, p.call.Kwargs)
	for i := p.first; i < len(p.call.Args); i++ {
		if i >= len(names) || kwargs[names[i]] != nil {
			return ci.CodeSaltError.Because("a minion would take args[%d] for a keyword, and no minion gave a free name for args[%d] of %s. "+
				"Nothing was run: pass it in kwargs", p.first, i, p.call.Function)
		}
		kwargs[names[i]] = p.call.Args[i]
	}
	p.call.Args, p.call.Kwargs = p.call.Args[:p.first], kwargs
	return nil
}
