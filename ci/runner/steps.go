package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// gather completes the evidence of an orchestration that has returned, still hearing late returns.
func (m *masterJob) gather(ctx context.Context) error {
	m.done = func() bool { return !verdict.IsOrchestration(m.ret.Value) }
	m.handle = func(event wire.Event) {
		if event.Kind == wire.JobReturn {
			m.trace.Observe(event)
		}
	}
	patience := m.patience()
	return m.run(ctx, func(ctx context.Context) {
		m.listJobs(ctx, patience)
		m.lookUpWanted(ctx, patience)
		m.confirmTargets(ctx)
		var jobs []wire.Job
		m.do(ctx, func() { jobs = m.trace.Passing(*m.ret) })
		var sweeps sync.WaitGroup
		for _, job := range jobs {
			if m.x.config.Syndic || guessedType(job.TargetType) {
				sweeps.Go(func() { m.sweep(ctx, job) })
			}
		}
		sweeps.Wait()
	})
}

// listJobs finds the jobs whose events were lost. Without them a batch stays unverified.
func (m *masterJob) listJobs(ctx context.Context, patience time.Duration) {
	var kwargs map[string]any
	m.do(ctx, func() {
		if m.trace.NeedsListing(*m.ret) {
			kwargs = m.trace.ListingKwargs(*m.ret)
		}
	})
	if kwargs == nil {
		return
	}
	var ret wire.Return
	err := m.x.patiently(ctx, patience, func() (err error) {
		ret, err = m.x.salt.Run(ctx, "jobs.list_jobs", kwargs)
		return err
	})
	if listing, ok := wire.ListingOf(ret); err == nil && ok {
		m.do(ctx, func() { m.trace.Listed(listing) })
	}
}

func (m *masterJob) lookUpWanted(ctx context.Context, patience time.Duration) {
	var wanted []string
	for m.do(ctx, func() { wanted = m.trace.Wanted(*m.ret) }) && len(wanted) > 0 {
		for _, jid := range wanted {
			var cached wire.Job
			err := m.x.patiently(ctx, patience, func() (err error) {
				cached, _, err = m.x.lookUp(ctx, jid)
				return err
			})
			if saltclient.KindOf(err) == saltclient.Unreachable {
				return // the steps that are left stay unverified
			}
			m.do(ctx, func() { m.trace.Add(jid, cached) })
		}
	}
}

// confirmTargets asks the silent minions that the master guessed whether the target matches them.
func (m *masterJob) confirmTargets(ctx context.Context) {
	var jobs []wire.Job
	m.do(ctx, func() { jobs = m.trace.Unconfirmed(*m.ret) })
	for _, job := range jobs {
		q := question{wait: 10 * time.Second, Command: saltclient.Command{
			List: job.Minions, Function: "match." + job.TargetType, Kwargs: map[string]any{"tgt": job.Target},
		}}
		q.hear = func(ret wire.Return) {
			if ret.Value.Raw == "false" && ret.Retcode != nil && *ret.Retcode == 0 {
				m.do(ctx, func() { m.trace.Unmatched(job.JID, ret.Minion) })
			}
		}
		_ = m.x.ask(ctx, q) // with no answer they stay silent
	}
}

// sweep looks for minions that are still working on a step: Salt waits only for those it guessed.
func (m *masterJob) sweep(ctx context.Context, job wire.Job) {
	for range probesMissed {
		if answers, err := m.x.findAnywhere(ctx, job.JID, job.Target, job.TargetType); err == nil {
			m.do(ctx, func() { m.trace.Swept(job.JID, answers) })
			return
		}
		sleep(ctx, time.Second)
	}
	m.do(ctx, func() { m.trace.Swept(job.JID, nil) })
}

// judge gives the stage the verdict on what the master returned, or shows how far it had got.
func (m *masterJob) judge(s *stage) {
	var o ci.Outcome
	var results []ci.Result
	m.x.masker.Learn(m.trace.Arguments())
	if m.ret == nil {
		o, results = m.trace.Unfinished()
		o.End(ci.Error, ci.CodeOutcomeUnknown.Because("The master did not return."))
	} else if m.x.masker.Learn(m.ret.Args.Value()); m.orchestrates() || verdict.IsOrchestration(m.ret.Value) {
		o, results = verdict.Orchestration(m.req, *m.ret, m.trace)
	} else {
		o, results = verdict.Runner(m.req, *m.ret)
	}
	m.trace = nil
	for _, result := range results {
		m.keep(work, result)
	}
	for _, step := range o.Steps {
		m.x.noteJID(step.JIDs...)
	}
	s.Status, s.Reason = o.Status, o.Reason
	m.showChanges(o)
}

// showSteps brings the run up to date with an orchestration's events.
func (p *plan) showSteps() {
	p.x.masker.Learn(p.trace.Arguments())
	p.showChanges(p.trace.SoFar())
}

// showChanges adopts an outcome, and tells of the steps that have begun or ended since the last.
func (p *plan) showChanges(o ci.Outcome) {
	told := map[string]bool{}
	key := func(step ci.Step) string {
		return fmt.Sprint(step.Function, step.Target, step.Status, step.Name, step.ID)
	}
	for _, step := range p.outcome.Steps {
		told[key(step)] = true
	}
	before := len(p.outcome.Steps)
	p.adopt(o)
	for i, step := range p.outcome.Steps {
		if live := p.trace != nil; live && i >= before || !told[key(step)] && (live || step.Status != ci.Passed || i >= before) {
			p.x.tell(ci.Event{
				Type: "step", Name: step.ID, Status: step.Status,
				Done: step.Summary.Total - step.Summary.Pending, Total: step.Summary.Total,
			})
		}
	}
}
