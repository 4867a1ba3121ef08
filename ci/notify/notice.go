package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/store"
)

// detailedAttempts is how often unreadable results may put a message off. After that it goes
// with the run's own reason.
const detailedAttempts = 2

// notice holds the facts of an event, for any format. Its text is masked, but not escaped.
type notice struct {
	event Event
	id    string    // the same at every attempt
	at    time.Time // when it happened
	link  string    // to the page of the run or the fleet; may be empty

	run    ci.Run         // unless the event is Fleet
	causes []report.Cause // of Failed
	fleet  ci.FleetChange // of Fleet

	environment string // of Fleet
}

// readNotice looks up what a row of the outbox is about.
func (n *Notifier) readNotice(ctx context.Context, d Destination, m store.Message) (what notice, err error) {
	ctx, cancel := context.WithTimeout(ctx, composeTime)
	defer cancel()
	what = notice{id: m.Key(), at: m.CreatedAt}
	change, err := m.FleetChange()
	switch {
	case err != nil:
		return what, err
	case change != nil && m.Age >= store.MessageLife:
		// No retention removes these, so without this a slow destination's queue could grow for ever.
		return what, errOutOfDate
	case change != nil:
		widestFirst := func(a, b ci.FleetCause) int { return cmp.Compare(b.Count, a.Count) }
		slices.SortStableFunc(change.Failing, widestFirst)
		slices.SortStableFunc(change.Recovered, widestFirst)
		what.event, what.fleet, what.link, what.environment = Fleet, *change, n.fleetPage, n.environment
		return what, nil
	}
	if what.run, err = n.store.Get(ctx, m.RunID); err != nil {
		return what, err
	}
	switch {
	case m.Approval != "":
		what.event, err = Approval, n.checkStillWaiting(ctx, what.run, m.Approval)
	case what.run.Status == ci.Passed:
		what.event, err = n.eventOfPass(ctx, d, what.run)
	default:
		what.event = Failed
		what.causes, err = n.readCauses(ctx, what.run, m.Attempt)
	}
	// A signed link is a credential. An approver has to sign in anyway, and a program has a token but may log what it is sent.
	if what.event == Approval || d.format() == JSON {
		what.link = n.page(what.run)
	} else {
		what.link = n.link(what.run)
	}
	return what, err
}

// checkStillWaiting gives errNothingToSend if the wait at a point is over.
func (n *Notifier) checkStillWaiting(ctx context.Context, run ci.Run, point ci.ApprovalPoint) error {
	if awaited, _ := run.Awaited(); awaited.Point != point || time.Now().After(awaited.Until) {
		return errNothingToSend
	}
	answered, err := n.store.Answered(ctx, run.ID, point)
	if answered {
		return errNothingToSend
	}
	return err
}

func (n *Notifier) eventOfPass(ctx context.Context, d Destination, run ci.Run) (Event, error) {
	if d.has(Recovered) && run.Request.Name != "" {
		switch previous, err := n.store.Previous(ctx, run.ID); {
		case err == nil && previous.Status != ci.Passed:
			return Recovered, nil
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return "", err
		}
	}
	if !d.has(Passed) {
		return "", errNothingToSend
	}
	return Passed, nil
}

func (n *Notifier) readCauses(ctx context.Context, run ci.Run, attempt int) ([]report.Cause, error) {
	causes, err := report.Causes(run, n.store.Results(ctx, run.ID, ""))
	if err != nil && attempt <= detailedAttempts {
		return nil, err
	}
	if len(causes) == 0 && run.Reason != nil {
		causes = []report.Cause{{Title: run.Reason.Message, Status: run.Status}}
	}
	return causes, nil
}
