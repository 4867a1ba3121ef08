package runner

import (
	"context"
	"errors"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// briefPatience rides out a restart of salt-api, for work that loses nothing by failing.
const briefPatience = 8 * time.Second

// patience is how long to wait for a Salt that cannot be reached. A run that is half done waits longer.
func (p *plan) patience() time.Duration {
	if p.x.plans.Work.started() {
		return p.x.config.UncertainWait
	}
	return briefPatience
}

// patiently repeats a call only while it is certain that the call did not reach Salt.
func (r *Runner) patiently(ctx context.Context, patience time.Duration, try func() error) error {
	for until := time.Now().Add(min(patience, r.config.UncertainWait)); ; {
		err := try()
		if saltclient.KindOf(err) != saltclient.Unreachable || time.Now().After(until) || !sleep(ctx, time.Second) {
			return err
		}
	}
}

func (r *Runner) connect(ctx context.Context, patience time.Duration) error {
	return r.patiently(ctx, patience, func() error { return r.salt.Connected(ctx) })
}

// reasonError is an error that already has its reason.
type reasonError struct{ *ci.Reason }

func (e reasonError) Error() string { return e.Message }

// reasonOf explains a failed call to Salt.
func reasonOf(err error) *ci.Reason {
	if known, ok := errors.AsType[reasonError](err); ok {
		return known.Reason
	}
	code, known := map[saltclient.Kind]ci.Code{
		saltclient.Unreachable: ci.CodeSaltUnreachable, saltclient.BadCertificate: ci.CodeSaltUnreachable,
		saltclient.BadLogin: ci.CodeLoginFailed, saltclient.Denied: ci.CodeDenied, saltclient.Disabled: ci.CodeClientDisabled,
	}[saltclient.KindOf(err)]
	if !known {
		code = ci.CodeSaltError
	}
	return code.Because("%v", err)
}

// lookUp reads the job cache.
func (r *Runner) lookUp(ctx context.Context, jid string) (wire.Job, bool, error) {
	select {
	case r.lookups <- struct{}{}:
		defer func() { <-r.lookups }()
	case <-ctx.Done():
		return wire.Job{}, false, ctx.Err()
	}
	return r.salt.Job(ctx, jid)
}

// errUnheard says that answers may have been lost, so that silence means nothing.
var errUnheard = errors.New("the event stream was not working")

// question is a harmless command whose answers are wanted for a moment only.
type question struct {
	saltclient.Command
	wait   time.Duration
	linger time.Duration // after those whom Salt expects have answered, for those it does not know of
	hear   func(wire.Return)
}

func (r *Runner) ask(ctx context.Context, q question) error {
	q.JID = saltclient.NewJID()
	sub := r.salt.Subscribe(q.JID)
	defer sub.Close()
	began := time.Now()
	expected, err := r.salt.Publish(ctx, q.Command)
	if errors.Is(err, saltclient.ErrNoMatch) {
		return nil
	} else if err != nil {
		return err
	}
	if r.config.Syndic && q.List != nil {
		expected = q.List
	}
	awaited, broken := setOf(expected), false
	for end := time.Now().Add(q.wait); time.Now().Before(end); {
		select {
		case <-sub.Ready():
		case <-time.After(time.Until(end)):
		case <-ctx.Done():
			return ctx.Err()
		}
		for _, event := range sub.Take() {
			broken = broken || event.Kind == wire.Gap
			if ret, ok := event.Return(); ok {
				delete(awaited, ret.Minion)
				q.hear(ret)
			}
		}
		if sooner := time.Now().Add(q.linger); len(awaited) == 0 && sooner.Before(end) {
			end = sooner
		}
	}
	if (len(awaited) > 0 || q.linger > 0) && (broken || !r.salt.HeardSince(began)) {
		return errUnheard
	}
	return nil
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// runningOnMaster gives the arguments of the runners that the master is running, by jid. Known is
// false where Salt is too old to say, or will not.
func (r *Runner) runningOnMaster(ctx context.Context) (running map[string]wire.Value, known bool) {
	ret, err := r.salt.Run(ctx, "jobs.master", nil)
	running = map[string]wire.Value{}
	for _, job := range ret.Value.Array() {
		running[job.Get("jid").String()] = job.Get("fun_args")
	}
	// The call does not list itself on every version, so an empty list is an answer too.
	return running, err == nil && ret.Value.IsArray()
}
