package admit

import (
	"context"
	"errors"
	"time"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// ownerWait is how long an approval waits for the run's owner to take it up.
const ownerWait = 5 * time.Second

// approvals is a Store that keeps approvals. The methods are apart since api.Store, which others may
// have implemented, does not have them.
type approvals interface {
	Approve(ctx context.Context, runID string, point ci.ApprovalPoint, by string) (stored bool, err error)
	TurnDown(ctx context.Context, runID, by string) (ci.ApprovalPoint, error)
}

// Approval is what became of a caller's approval.
type Approval struct {
	Point ci.ApprovalPoint
	// MayCount is false if another approval came first, or the run ended its wait without this one. It can
	// be true beside an error, as a commit that fails may have happened.
	MayCount bool
	Shown    bool // the run shows an approval of the point
}

// Approve approves a run that the caller sees, at a point or, if that is empty, wherever it is waiting.
// A point that has its approval already is no error, so that a request can be sent again.
func (g Gate) Approve(ctx context.Context, id auth.Identity, runID string, point ci.ApprovalPoint) (Approval, error) {
	changed, stop := g.Store.Watch(runID)
	defer stop()
	run, err := g.Store.Get(ctx, runID)
	if err != nil {
		return Approval{}, StoreError{err}
	}
	if err := id.MayApprove(run.Caller); err != nil {
		return Approval{}, err
	}
	if awaited, _ := run.Awaited(); point == "" {
		point = awaited.Point
	}
	if run.Approver(point) != "" {
		return Approval{Point: point, Shown: true}, nil
	}
	keeper, keeps := g.Store.(approvals)
	if !keeps || point == "" {
		return Approval{}, store.ErrNotAwaiting
	}
	if err := g.checkNotOvertaken(ctx, run); err != nil {
		return Approval{}, err
	}
	stored, err := keeper.Approve(ctx, runID, point, id.Caller)
	if errors.Is(err, store.ErrNotAwaiting) {
		return Approval{}, err
	} else if err != nil {
		return Approval{Point: point, MayCount: true}, StoreError{err}
	}
	return g.awaitOwner(ctx, runID, changed, Approval{Point: point, MayCount: stored})
}

// awaitOwner waits until the run shows a stored approval. Its owner may see a cancel, or the end of approval_wait, first.
func (g Gate) awaitOwner(ctx context.Context, runID string, changed <-chan struct{}, a Approval) (Approval, error) {
	for limit := time.After(ownerWait); !a.Shown; {
		select {
		case <-changed:
		case <-limit:
			return a, nil
		case <-ctx.Done():
			return a, nil
		}
		run, err := g.Store.Get(ctx, runID)
		a.Shown = run.Approver(a.Point) != ""
		if err == nil && !a.Shown && !run.AwaitingApproval {
			return Approval{}, store.ErrNotAwaiting
		}
	}
	return a, nil
}

// TurnDown cancels a run of owner's that is waiting for an approval which the caller could give. It
// gives the point, or "" if the run was being canceled already.
func (g Gate) TurnDown(ctx context.Context, id auth.Identity, runID, owner string) (ci.ApprovalPoint, error) {
	if err := id.MayApprove(owner); err != nil {
		return "", err
	}
	keeper, keeps := g.Store.(approvals)
	if !keeps {
		return "", store.ErrNotAwaiting
	}
	point, err := keeper.TurnDown(ctx, runID, id.Caller)
	if err != nil && !errors.Is(err, store.ErrNotAwaiting) {
		return "", StoreError{err}
	}
	return point, err
}
