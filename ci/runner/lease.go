package runner

import (
	"context"
	"maps"
	"math"
	"time"

	"github.com/saltproof/saltproof/ci/store"
)

// handOverWait bounds each of a shutdown's two waits: for publishes under way, and for the database.
const handOverWait = 2 * time.Second

// Serve keeps this process's leases, passes on cancels, and takes over runs that have no owner.
// When ctx ends it hands its runs over: the work goes on in Salt, and the next owner judges it.
func (r *Runner) Serve(ctx context.Context) {
	defer r.handOver(ctx)
	tick := time.NewTicker(r.store.LeaseTime() / 4)
	defer tick.Stop()
	for {
		if err := r.tend(ctx); err != nil && ctx.Err() == nil {
			r.config.Log.Warn("leases cannot be renewed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-r.store.Signals():
		}
	}
}

func (r *Runner) tend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.store.LeaseTime(), 10*time.Second))
	defer cancel()
	owned, leases := r.holdings()
	held, err := r.store.Renew(ctx, leases)
	if err != nil {
		return err
	}
	for _, h := range held {
		owned[h.RunID].wish(h.Cancel)
		delete(owned, h.RunID)
	}
	for _, lost := range owned {
		lost.abandon()
	}
	claimed, err := r.store.Claim(ctx)
	for _, c := range claimed {
		r.config.Log.Info("run taken over", "run", c.RunID)
		r.own(c)
	}
	return err
}

func (r *Runner) holdings() (map[string]*execution, []store.Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	leases := make([]store.Lease, 0, len(r.owned))
	for _, x := range r.owned {
		leases = append(leases, x.lease)
	}
	return maps.Clone(r.owned), leases
}

// own carries a run out in the background. While shutting down it leaves the lease to run out.
func (r *Runner) own(claimed store.Claimed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing {
		return
	}
	if earlier := r.owned[claimed.RunID]; earlier != nil {
		if earlier.lease.Fence >= claimed.Fence {
			return
		}
		earlier.abandon()
	}
	ctx, abandon := context.WithCancel(context.Background())
	x := newExecution(r, claimed, abandon)
	r.owned[claimed.RunID] = x
	r.active.Inc()
	r.running.Go(func() {
		defer abandon()
		defer r.active.Dec()
		x.carryOut(ctx, claimed)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.owned[claimed.RunID] == x {
			delete(r.owned, claimed.RunID)
		}
	})
}

func (r *Runner) handOver(ctx context.Context) {
	r.mu.Lock()
	r.closing = true
	r.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	// A run that is cut off between its jid and its publish could only end as publish_unknown.
	brief, cancel := context.WithTimeout(ctx, handOverWait)
	defer cancel()
	_ = r.sending.Acquire(brief, math.MaxInt64)
	owned, leases := r.holdings()
	for _, x := range owned {
		x.abandon()
	}
	r.running.Wait()
	ctx, cancel = context.WithTimeout(ctx, handOverWait)
	defer cancel()
	if err := r.store.Release(ctx, leases); err != nil {
		r.config.Log.Warn("runs are handed over only when their leases run out", "error", err)
	}
}
