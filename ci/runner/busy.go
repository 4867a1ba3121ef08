package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// busyPause is the time between tries on a minion that another state run holds.
const busyPause = 2 * time.Second

// awaitBusy gives the busy minions to try next, or none when there are none or time is up.
func (p *plan) awaitBusy(ctx context.Context, s *stage) []string {
	for busy := p.busy(s); len(busy) > 0 && s.Status == ci.Running; {
		if s.BusyUntil.IsZero() {
			s.BusyUntil = time.Now().Add(p.req.BusyLimit())
		}
		if time.Now().After(s.BusyUntil) || p.req.BusyLimit() == 0 {
			break
		}
		waited := p.req.BusyLimit() - time.Until(s.BusyUntil)
		p.pause(ctx, min(max(busyPause, waited/10), time.Until(s.BusyUntil)))
		if p.halted(s) || ctx.Err() != nil {
			break
		}
		if turn := p.x.ourTurn(ctx, busy); len(turn) > 0 {
			return turn
		}
	}
	return []string{}
}

// waiting is a minion that refused, having run nothing, and is to be tried again.
func waiting(m ci.Minion) bool { return m.Status == ci.Pending && codeOf(m) == ci.CodeBusy }

func (p *plan) busy(s *stage) []string {
	var ids []string
	for id, m := range p.minions[s.Kind] {
		if waiting(m) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// giveUpOnBusy makes the refusals final.
func (p *plan) giveUpOnBusy(s *stage) {
	for _, id := range p.busy(s) {
		m := p.minions[s.Kind][id]
		m.Status = ci.Failed
		p.minions[s.Kind][id] = p.keep(s.Kind, ci.Result{Minion: m, JID: s.Sent.JID})
		p.progress(m, 0, 0)
	}
}

// ourTurn leaves out the minions that an older run, on any replica, is waiting for too. If the
// database cannot say, it is better to go out of turn than not at all.
func (x *execution) ourTurn(ctx context.Context, busy []string) []string {
	turn := slices.Clone(busy)
	running, _, _ := x.store.List(ctx, store.Filter{Status: ci.Running, Limit: store.MaxLimit})
	for _, rival := range running {
		if len(turn) == 0 || rival.ID >= x.run.ID { // ids begin with their time
			continue
		}
		rival, _ = x.store.Get(ctx, rival.ID) // a listed run has no minions
		current := cmp.Or(rival.Finally, &rival.Outcome)
		turn = slices.DeleteFunc(turn, func(id string) bool {
			m, _ := current.Minion(id)
			return waiting(m)
		})
	}
	return turn
}
