package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// What all the runs of one process together may ask of a master. With more runs waiting, a dead
// minion is found later, never wrongly.
const (
	probesPerSecond = 10
	lookupsAtOnce   = 2
)

// saltAPI is what the shell needs of a *saltclient.Client. The simulation has another.
type saltAPI interface {
	Connected(ctx context.Context) error
	Publish(ctx context.Context, command saltclient.Command) ([]string, error)
	Start(ctx context.Context, function string, args []any, kwargs map[string]any) (string, error)
	Run(ctx context.Context, function string, kwargs map[string]any) (wire.Return, error)
	JobInPages(ctx context.Context, jid string, take func([]wire.Return) error) (wire.Job, bool, error)
	MinionChanges() uint64
	newJID() string
	subscribe() subscription
}

// subscription is one run's queue of events.
type subscription interface {
	Follow(everyJob bool, jids ...string)
	Ready() <-chan struct{}
	Take() []wire.Event
	Close()
}

type client struct{ *saltclient.Client }

func (client) newJID() string            { return saltclient.NewJID() }
func (c client) subscribe() subscription { return c.Subscribe() }

// master is all that belongs to one Salt master: its client, its limits, and what is known of it.
type master struct {
	api     saltAPI
	probes  *rate.Limiter
	lookups *semaphore.Weighted

	noMatches   noMatches
	experiences experiences

	mu      sync.Mutex
	syndics []string
}

func newMaster(api saltAPI) *master {
	return &master{
		api: api, probes: rate.NewLimiter(probesPerSecond, probesPerSecond), lookups: semaphore.NewWeighted(lookupsAtOnce),
		noMatches: noMatches{targets: map[string]noMatch{}},
	}
}

// noteSyndics gives the ids of the syndics that these or earlier events came from.
func (m *master) noteSyndics(events []wire.Event) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, event := range events {
		if event.Kind == wire.SyndicJobNew && !slices.Contains(m.syndics, event.Syndic()) {
			m.syndics = append(m.syndics, event.Syndic())
		}
	}
	return slices.Clip(m.syndics)
}

// perform makes a call to Salt, once.
func (m *master) perform(ctx context.Context, call *exchange.Call, take func([]wire.Return) error) (a exchange.Answer) {
	var err error
	switch call.Kind {
	case exchange.Connect:
		err = m.api.Connected(ctx)
	case exchange.Publish:
		if a.Minions, err = m.publish(ctx, call); errors.Is(err, saltclient.ErrNoMatch) {
			a.NoMatch, err = true, nil
		}
	case exchange.StartRunner:
		a.JID, err = m.api.Start(ctx, call.Function, call.Args, call.Kwargs)
	case exchange.RunRunner:
		a.Return, err = m.api.Run(ctx, call.Function, call.Kwargs)
	case exchange.LookUp:
		err = m.readCache(ctx, func() (err error) {
			a.Job, a.Found, err = m.api.JobInPages(ctx, call.JID, take)
			return err
		})
	case exchange.ListMissing:
		err = m.readCache(ctx, func() error {
			ret, err := m.api.Run(ctx, "jobs.lookup_jid", map[string]any{"jid": call.JID, "returned": false, "missing": true})
			a.Minions = wire.NotReturned(ret.Value)
			return err
		})
	default:
		panic("a call of no kind that Salt answers")
	}
	if err != nil {
		return exchange.Answer{Failure: reasonOf(err)}
	}
	return a
}

func (m *master) publish(ctx context.Context, call *exchange.Call) ([]string, error) {
	if call.Function == "saltutil.find_job" && !call.Work {
		if err := m.probes.Wait(ctx); err != nil {
			return nil, err
		}
	}
	changes := m.api.MinionChanges()
	if call.RecallNoMatch && m.noMatches.has(call.Target.Pattern, changes) {
		return nil, saltclient.ErrNoMatch
	}
	minions, err := m.api.Publish(ctx, saltclient.Command{
		JID: call.JID, Target: call.Target.Pattern, TargetType: call.Target.Type, List: call.Target.List,
		Function: call.Function, Args: call.Args, Kwargs: call.Kwargs, StartEvent: call.StartEvent,
	})
	if call.RecallNoMatch && errors.Is(err, saltclient.ErrNoMatch) {
		m.noMatches.add(call.Target.Pattern, changes)
	}
	return minions, err
}

func (m *master) readCache(ctx context.Context, read func() error) error {
	_ = m.api.Connected(ctx) // or a return could fall between the cache and the events; if it fails, a Gap follows
	if err := m.lookups.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.lookups.Release(1)
	return read()
}

// reasonOf explains a failed call. Only CodeSaltError leaves it open whether Salt acted on it.
func reasonOf(err error) *ci.Reason {
	code, known := map[saltclient.Kind]ci.Code{
		saltclient.Unreachable: ci.CodeSaltUnreachable, saltclient.BadCertificate: ci.CodeSaltUnreachable,
		saltclient.BadLogin: ci.CodeLoginFailed, saltclient.Denied: ci.CodeDenied, saltclient.Disabled: ci.CodeClientDisabled,
	}[saltclient.KindOf(err)]
	if !known {
		code = ci.CodeSaltError
	}
	return code.Because("%v", err)
}
