package doctor

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/saltproof/saltproof/saltclient"
)

// permissions tries each client and each function, since the list that a login gives leaves out
// what the master refuses for other reasons. It reports whether a job can be published.
func (e *exam) permissions(ctx context.Context) bool {
	enabled := e.clients(ctx)
	answers := make([]error, len(needs))
	var tries errgroup.Group
	tries.SetLimit(3) // a master has five workers unless told otherwise
	for i, n := range needs {
		client := "local_async"
		if n.runner {
			client = "runner"
			if !enabled[client] {
				client = "runner_async"
			}
		}
		tries.Go(func() error { answers[i] = e.try(ctx, client, n); return nil })
	}
	_ = tries.Wait()

	allowed := 0
	for i, n := range needs {
		level := warning
		if n.required {
			level = failure
		}
		switch err := answers[i]; {
		case err == nil:
			allowed++
		case saltclient.KindOf(err) == saltclient.Denied:
			e.note(level, "permissions", "Salt denies %s, needed for %s", n, n.purpose)
			e.mend.grants = append(e.mend.grants, n)
		case saltclient.KindOf(err) != saltclient.Disabled:
			e.note(level, "permissions", "could not try %s: %v", n, err)
		}
	}
	if allowed == len(needs) {
		e.note(ok, "permissions", "all %d functions are allowed", allowed)
	}
	return enabled["local_async"]
}

func (e *exam) clients(ctx context.Context) map[string]bool {
	enabled := map[string]bool{}
	for _, client := range clients {
		// Salt checks the client before the permission, so even a denial shows that it is enabled.
		err := e.try(ctx, client, need{function: "jobs.list_job", idle: map[string]any{"jid": saltclient.NewJID()}})
		switch kind := saltclient.KindOf(err); {
		case err == nil || kind == saltclient.Denied:
			enabled[client] = true
		case kind == saltclient.Disabled:
			e.note(failure, "clients", "%s is disabled, and what needs it was not tried", client)
			e.mend.clients = true
		default:
			e.note(failure, "clients", "could not try %s: %v", client, err)
		}
	}
	if len(enabled) == len(clients) {
		e.note(ok, "clients", "%s", strings.Join(clients, ", "))
	}
	return enabled
}

// try calls a function so that it does nothing. It is nil if Salt let the call through.
func (e *exam) try(ctx context.Context, client string, n need) (err error) {
	switch client {
	case "runner":
		_, err = e.salt.Run(ctx, n.function, n.idle)
	case "runner_async":
		_, err = e.salt.Start(ctx, n.function, nil, n.idle)
	default:
		// Salt checks the permission before it finds that no minion matches.
		_, err = e.salt.Publish(ctx, saltclient.Command{List: []string{nothing}, Function: n.function, Kwargs: n.idle})
	}
	// Older masters lack jobs.master and answer 500, which they do only after allowing the call.
	lacksIt := n.function == "jobs.master" && saltclient.KindOf(err) == saltclient.Unknown
	if lacksIt || errors.Is(err, saltclient.ErrNoMatch) {
		return nil
	}
	return err
}
