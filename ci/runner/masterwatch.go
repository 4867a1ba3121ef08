package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// watch is the master job's helper. A runner cannot be probed, so after a gap or a long quiet it
// looks in the job cache, which knows a runner only once it has returned.
func (m *masterJob) watch(ctx context.Context) {
	cause := "saltproof was interrupted while it started the work"
	if m.unsent {
		cause = m.start(ctx)
	}
	until, checked := time.Now().Add(m.x.config.UncertainWait), map[string]bool{}
	var looked time.Time
	for pause, missing := time.Second, 0; ; {
		var jid string
		var alive bool
		var due time.Time
		if !m.do(ctx, func() {
			jid, alive, due = m.sent.RunnerJID, m.stepsSeen, later(m.lastSign, looked).Add(m.req.SilenceLimit())
			if m.lastSign.After(looked) {
				missing = 0
			}
			if m.gap || jid == "" || missing > 0 {
				due = looked.Add(pause)
			}
		}) {
			return
		}
		if jid == "" && (!m.orchestrates() || !alive && time.Now().After(until)) {
			m.do(ctx, func() { m.lose(cause) })
			return
		}
		if time.Now().Before(due) {
			select {
			case <-time.After(time.Until(due)):
			case <-m.wake:
			case <-ctx.Done():
			}
			continue
		}
		if jid == "" {
			m.search(ctx, checked)
		} else if missing++; !m.gone(ctx, jid) {
			missing = 0
		} else {
			pause = time.Second
		}
		if missing >= probesMissed {
			m.do(ctx, func() {
				m.failure = ci.CodeOutcomeUnknown.Because("The master is no longer running job %s, and its job cache has no result: "+
					"its process died, the master restarted, or job_cache is off. Steps may have run; see the master's log.", jid)
			})
		}
		looked, pause = time.Now(), min(2*pause, 10*time.Second)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// lose gives up on work whose jid Salt never told us.
func (m *masterJob) lose(cause string) {
	switch {
	case m.sent.RunnerJID != "":
	case m.orchestrates():
		m.sent.Fenced = publishUnknown(cause, "salt-run jobs.list_jobs, for the orchestration_jid "+m.sent.JID+".")
	default:
		m.failure = publishUnknown(cause+"; a 500 is also how it says that it has no runner "+m.req.Function, "salt-run jobs.list_jobs.")
	}
}

// gone looks for the job's return in the cache, and reports whether the job has vanished without one.
func (m *masterJob) gone(ctx context.Context, jid string) bool {
	m.do(ctx, func() { m.gap = false })
	_ = m.x.salt.Connected(ctx) // if it fails, a Gap follows
	cached, _, err := m.x.lookUp(ctx, jid)
	if err != nil {
		return false
	}
	if len(cached.Returns) > 0 {
		m.do(ctx, func() { m.ret = &cached.Returns[0] })
		return false
	}
	running, known := m.living(ctx)
	_, alive := running[jid]
	return known && !alive
}

// living gives the master's running jobs, and notes those that are copies of our orchestration.
func (m *masterJob) living(ctx context.Context) (running map[string]wire.Value, known bool) {
	running, known = m.x.runningOnMaster(ctx)
	m.do(ctx, func() {
		for _, jid := range slices.Sorted(maps.Keys(running)) {
			if m.orchestrates() && m.isOurs(running[jid]) {
				m.identify(jid)
			}
		}
	})
	return running, known
}

// search looks for our orchestration among the running ones, and the newest finished ones.
func (m *masterJob) search(ctx context.Context, checked map[string]bool) {
	if running, _ := m.living(ctx); slices.ContainsFunc(slices.Collect(maps.Values(running)), m.isOurs) {
		return
	}
	listed, _ := m.x.salt.Run(ctx, "jobs.list_jobs", map[string]any{"search_function": "runner.state.orchestrate"})
	finished := slices.Sorted(maps.Keys(listed.Value.Map()))
	// Ours began just after its orchestration_jid was made, give or take the clocks.
	near, _ := slices.BinarySearch(finished, m.sent.JID)
	for _, jid := range slices.Concat(finished[near:min(near+10, len(finished))], finished[max(near-3, 0):near]) {
		if checked[jid] {
			continue
		}
		cached, _, err := m.x.lookUp(ctx, jid)
		if checked[jid] = err == nil; m.isOurs(cached.Args) && len(cached.Returns) > 0 {
			m.do(ctx, func() { m.identify(jid); m.ret = &cached.Returns[0] })
			return
		}
	}
}
