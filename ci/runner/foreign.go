package runner

import (
	"context"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// foreign judges a job that something else started, as if an earlier owner had published it.
func (p *plan) foreign(ctx context.Context, s *stage) error {
	jid := p.req.JID
	p.x.noteJID(jid)
	job, onMaster, err := p.find(ctx, jid)
	switch {
	case p.halted(s):
		return nil
	case err != nil:
		s.Status, s.Reason = ci.Error, reasonOf(err)
		return nil
	case onMaster:
		s.Sent = &publish{JID: jid, RunnerJID: jid}
		return p.runOnMaster(ctx, s)
	}
	p.x.masker.Learn(job.Args.Value())
	command := aimed(ci.Request{Target: job.Target, TargetType: job.TargetType}, nil)
	if s.Sent == nil {
		s.Sent = &publish{JID: jid}
	}
	return p.follow(ctx, s, command, false)
}

// find looks for a job for as long as a minion may be silent. The cache knows a runner only once it
// has returned, and a Salt without jobs.master cannot say that one is running.
func (p *plan) find(ctx context.Context, jid string) (job wire.Job, onMaster bool, err error) {
	for until := time.Now().Add(p.req.SilenceLimit()); p.halt() == nil && ctx.Err() == nil; p.pause(ctx, 3*time.Second) {
		running, known := p.x.runningOnMaster(ctx)
		if args, isRunning := running[jid]; isRunning {
			p.x.masker.Learn(args.Value())
			return job, true, nil
		}
		var found bool
		job, found, err = p.x.lookUp(ctx, jid)
		switch late := time.Now().After(until); {
		case found:
			return job, job.IsRunner(), nil
		case err != nil && (late || saltclient.KindOf(err) != saltclient.Unreachable):
			return job, false, err
		case err == nil && (late || known):
			return job, false, reasonError{ci.CodeUnknownJob.Because("Salt knows no job %s: check the jid, and that the job cache "+
				"still keeps it. An orchestration is known by its runner's jid, and on older Salt only once it has ended.", jid)}
		}
	}
	return job, false, ctx.Err()
}
