package runner

import (
	"context"
	"maps"
	"time"

	"github.com/saltproof/saltproof/ci/store"
)

// handOverWait bounds each of a shutdown's two waits: for publishes under way, and for the database.
const handOverWait = 2 * time.Second

// leaseStore is the part of the store that says which process owns a run.
type leaseStore interface {
	LeaseTime() time.Duration
	Renew(ctx context.Context, leases []store.Lease) ([]store.Held, error)
	Claim(ctx context.Context) ([]store.Claimed, error)
	Release(ctx context.Context, leases []store.Lease) error
	Signals() <-chan struct{}
}

// Serve keeps this process's leases, passes on cancels and approvals, and takes over runs that have no owner.
// When ctx ends it hands its runs over: the work goes on in Salt, and the next owner judges it.
func (r *Runner) Serve(ctx context.Context) {
	defer r.handOver(context.WithoutCancel(ctx))
	tick := time.NewTicker(r.store.LeaseTime() / 4)
	defer tick.Stop()
	for ctx.Err() == nil {
		if err := r.renewAndClaim(ctx); err != nil && ctx.Err() == nil {
			r.config.Log.Warn("leases cannot be renewed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		case <-r.store.Signals():
		}
	}
}

func (r *Runner) renewAndClaim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.store.LeaseTime(), 10*time.Second))
	defer cancel()
	began := time.Now()
	owned, leases := r.ownedRuns()
	held, err := r.store.Renew(ctx, leases)
	if err != nil {
		return err
	}
	for _, h := range held {
		owned[h.RunID].rows.leaseSeen.Store(&began)
		owned[h.RunID].passOn(h.Cancel, h.Approval)
		delete(owned, h.RunID)
	}
	for _, lost := range owned {
		lost.abandon()
	}
	claimed, err := r.store.Claim(ctx)
	for _, c := range claimed {
		r.config.Log.Info("run taken over", "run", c.RunID)
		r.own(c, began)
	}
	return err
}

func (r *Runner) ownedRuns() (map[string]*execution, []store.Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	leases := make([]store.Lease, 0, len(r.owned))
	for _, x := range r.owned {
		leases = append(leases, x.rows.lease)
	}
	return maps.Clone(r.owned), leases
}

// own carries out, in the background, a run whose lease was given no earlier than since. While
// shutting down it leaves the lease to run out.
func (r *Runner) own(claimed store.Claimed, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing {
		return
	}
	if earlier := r.owned[claimed.RunID]; earlier != nil {
		if earlier.rows.lease.Fence >= claimed.Fence {
			return
		}
		earlier.abandon()
	}
	ctx, abandon := context.WithCancel(context.Background())
	log := r.config.Log.With("run", claimed.RunID)
	x := &execution{
		rows:   &runRows{store: r.store, sealer: r.sealer, lease: claimed.Lease, notify: r.config.Notify, log: log, run: &claimed.Run},
		master: r.master, config: r.machines, log: log, abandon: abandon, interrupt: make(chan struct{}, 1),
		stopSent: r.config.StopSent,
	}
	x.rows.leaseSeen.Store(&since)
	x.cancel.Store(claimed.Cancel)
	x.approval.Store(claimed.Approval)
	r.owned[claimed.RunID] = x
	r.active.Inc()
	r.running.Go(func() {
		defer abandon()
		defer r.active.Dec()
		if run := x.carryOut(ctx, claimed); run != nil {
			r.noteFinished(*run, log)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.owned[claimed.RunID] == x && !r.closing { // a shutdown still has its lease to release
			delete(r.owned, claimed.RunID)
		}
	})
}

func (r *Runner) handOver(ctx context.Context) {
	r.mu.Lock()
	r.closing = true
	r.mu.Unlock()
	owned, leases := r.ownedRuns()
	for _, x := range owned {
		x.leave()
	}
	tooSlow := time.AfterFunc(handOverWait, func() {
		for _, x := range owned {
			x.abandon()
		}
	})
	r.running.Wait()
	tooSlow.Stop()
	ctx, cancel := context.WithTimeout(ctx, handOverWait)
	defer cancel()
	if err := r.store.Release(ctx, leases); err != nil {
		r.config.Log.Warn("runs are handed over only when their leases run out", "error", err)
	}
}
