package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// masterJob follows a runner or an orchestration until it returns.
type masterJob struct {
	loop
	*plan
	sent   *publish
	unsent bool
	guard  *supervisor

	ret       *wire.Return
	early     map[string]wire.Event // returns that came before Salt said which jid is ours
	copies    []string              // the runner jids under which our orchestration was started
	stepsSeen bool
	nests     bool // it has started another orchestration
	gap       bool
	wake      chan struct{}
	lastSign  time.Time
	failure   *ci.Reason
	refused   bool
}

// outermost marks the call that we make. A nested orchestration inherits our orchestration_jid,
// but not this argument, which we pass with its default value.
const outermost = "pillar_enc"

func (p *plan) orchestrates() bool { return p.req.Kind == ci.KindOrchestration }

// runOnMaster starts a runner or an orchestration, or resumes it, and judges it.
func (p *plan) runOnMaster(ctx context.Context, s *stage) error {
	unsent := s.Sent == nil
	if unsent {
		if marked, err := p.mark(ctx, s, nil, func() error { return nil }); !marked {
			return err
		}
	}
	defer p.x.ticket.spent()
	m := &masterJob{
		plan: p, sent: s.Sent, unsent: unsent, guard: p.supervisor(), gap: !unsent, lastSign: time.Now(),
		early: map[string]wire.Event{}, wake: make(chan struct{}, 1),
	}
	earlier := p.outcome.Steps // what an earlier owner had seen
	p.trace = verdict.NewTrace(p.req, s.Sent.JID)
	if !unsent {
		p.trace.Observe(wire.Event{Kind: wire.Gap})
	}
	m.identify(s.Sent.RunnerJID)
	m.sub, m.handle, m.save = p.x.salt.Subscribe(), m.observe, p.x.saveAsNeeded
	m.done = func() bool { return m.ret != nil || m.failure != nil || m.sent.Fenced != nil }
	err := m.run(ctx, m.watch, func(ctx context.Context) { m.guard.watch(ctx, &m.loop, m.stop) })
	if err == nil && m.ret != nil {
		err = m.gather(ctx)
	}
	m.sub.Close()
	if err == nil && m.sent.Fenced != nil {
		err = m.fence(ctx)
	}
	if err != nil {
		return err
	}
	m.judge(s)
	if m.ret == nil {
		m.warnOfUnseen(earlier)
	}
	if m.failure != nil {
		s.Status, s.Reason = ci.Error, m.failure
	}
	if m.refused {
		p.unmark(s, m.failure)
	} else if m.sent.Fenced == nil {
		m.guard.end(s, m.sent.RunnerJID, m.ret == nil)
	}
	return nil
}

// warnOfUnseen says what the steps shown leave out, of an orchestration that has not returned.
func (m *masterJob) warnOfUnseen(earlier []ci.Step) {
	if n := len(earlier); n > 0 {
		m.warn(fmt.Sprintf("Steps that began before saltproof took the run over are not shown. The last was step %d: %s", n, earlier[n-1].ID))
	}
	if h := m.guard.seen.Load(); m.nests && h != nil && h.stop {
		m.warn("A nested orchestration uses a stop up, and the outer one then goes on. " +
			"If it does, stop it with salt-run state.soft_kill " + m.sent.JID)
	}
}

func (m *masterJob) observe(event wire.Event) {
	if m.trace.Observe(event) {
		m.x.dirty, m.lastSign = true, time.Now()
	}
	if event.Kind == wire.StepStart && event.JID == m.sent.JID {
		// A nested orchestration uses a soft kill up, and the outer one then goes on.
		m.stepsSeen = true
		signal(m.guard.undone)
	}
	switch {
	case event.Kind == wire.Gap:
		m.gap = true
		signal(m.wake)
	case m.orchestrates() && (event.Kind == wire.RunNew || event.Kind == wire.RunReturn && m.sent.RunnerJID == ""):
		data, _ := event.Data() // what cannot be read is nobody's
		if args := data.Get("fun_args"); m.isOurs(args) {
			m.identify(event.JID)
		} else if wire.Keyword(args, "orchestration_jid").String() == m.sent.JID {
			m.nests = true
		}
	case event.Kind == wire.RunReturn && m.sent.RunnerJID == "" && m.unsent:
		m.early[event.JID] = event
	}
	if event.Kind == wire.RunReturn && event.JID == m.sent.RunnerJID {
		if ret, ok := event.Return(); ok {
			m.ret = &ret
		} else {
			m.gap = true
			signal(m.wake)
		}
	}
}

func (m *masterJob) isOurs(args wire.Value) bool {
	return wire.Keyword(args, "orchestration_jid").String() == m.sent.JID && wire.Keyword(args, outermost).Raw == "null" &&
		wire.Keyword(args, "mods").String() == strings.Join(m.req.SLS, ",")
}

// identify notes a jid under which Salt runs our work. There should be only one, but salt-api
// sends a call again by itself when the master stalls.
func (m *masterJob) identify(jid string) {
	if jid == "" || slices.Contains(m.copies, jid) {
		return
	}
	m.copies = append(m.copies, jid)
	m.x.noteJID(jid)
	if len(m.copies) > 1 {
		m.sent.Fenced = ci.CodeRanTwice.Because("Salt started the orchestration twice, as jobs %s: salt-api sends a call again "+
			"when the master stalls. Steps may have run twice, and one copy may outlive the stop; look at both with salt-run jobs.list_job.",
			strings.Join(m.copies, " and "))
		return
	}
	m.sent.RunnerJID, m.x.dirty = jid, true
	if event, returned := m.early[jid]; returned {
		m.observe(event)
	}
	clear(m.early)
	signal(m.wake)
}

// start sends the call, once. If Salt may or may not have it, it says why.
func (m *masterJob) start(ctx context.Context) string {
	function, args, kwargs := m.req.Function, m.req.Args, m.req.Kwargs
	if m.orchestrates() {
		function, kwargs = "state.orchestrate", stateKwargs(m.req)
		kwargs["orchestration_jid"], kwargs[outermost] = m.sent.JID, nil
	}
	err := m.x.spend(ctx, m.x.ticket, func() error {
		jid, err := m.x.salt.Start(ctx, function, args, kwargs)
		if err == nil {
			m.do(ctx, func() {
				m.identify(jid)
				_ = m.x.save(ctx) // at once, as a later owner may have no way to find it; what fails here is saved later
			})
		}
		return err
	})
	m.do(ctx, func() {
		if neverSent(err) && m.sent.RunnerJID == "" {
			m.failure, m.refused = reasonOf(err), true
		}
	})
	return fmt.Sprint(err)
}

// fence stops an orchestration that we cannot vouch for before its next step, or its first. That
// is stored beforehand, or a later owner could take what is left for a success.
func (m *masterJob) fence(ctx context.Context) error {
	if err := m.x.save(ctx); err != nil {
		return err
	}
	fenced := "It was told to stop before its next step."
	if err := m.x.patiently(ctx, briefPatience, func() error { return m.softKill(ctx) }); err != nil {
		fenced = fmt.Sprintf("It could not be told to stop (%v): run salt-run state.soft_kill %s", err, m.sent.JID)
	}
	m.failure = m.sent.Fenced.Code.Because("%s %s", m.sent.Fenced.Message, fenced)
	return ctx.Err()
}

func (m *masterJob) softKill(ctx context.Context) error {
	ret, err := m.x.salt.Run(ctx, "state.soft_kill", map[string]any{"jid": m.sent.JID})
	if err == nil && ret.Success != nil && !*ret.Success {
		return fmt.Errorf("state.soft_kill failed: %s", wire.Text(ret.Value))
	}
	return err
}

// stop is the supervisor's way to stop an orchestration. Nothing can stop another runner.
func (m *masterJob) stop(ctx context.Context, force bool) error {
	if !m.orchestrates() {
		return fmt.Errorf("it has no way to stop the runner %s", m.req.Function)
	}
	if err := m.softKill(ctx); err != nil || !force {
		return err
	}
	var jid string
	var working []string
	m.do(ctx, func() {
		if jid, working = m.trace.Current(); jid == "" {
			m.warn("No job of the current step was known, so none was killed. The orchestration stops when that step ends.")
		}
	})
	if jid == "" {
		return nil
	}
	return m.x.stopOn(ctx, saltclient.Command{List: working}, jid, true)
}
