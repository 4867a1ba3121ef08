package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// runOnMinions publishes a stage, or resumes it, and then tries again on those that were busy.
func (p *plan) runOnMinions(ctx context.Context, s *stage) error {
	defer p.giveUpOnBusy(s)
	to, resumed := s.Minions, s.Sent != nil
	for s.Status == ci.Running && (resumed || to == nil || len(to) > 0) {
		if resumed {
			to = s.Sent.To
		}
		command := aimed(p.req, to)
		command.Function, command.Args, command.Kwargs = call(requestOf(p.req, s.Kind))
		if !resumed {
			marked, err := p.mark(ctx, s, to, func() (err error) {
				command, err = p.x.nameArguments(ctx, command, p.req.SilenceLimit())
				return err
			})
			if !marked {
				return err
			}
		}
		if err := p.follow(ctx, s, command, !resumed); err != nil {
			return err
		}
		to, resumed = p.awaitBusy(ctx, s), false
	}
	return nil
}

// follow judges one job of a stage. It leaves the stage Running if every minion is accounted for.
func (p *plan) follow(ctx context.Context, s *stage, command saltclient.Command, unsent bool) error {
	command.JID = s.Sent.JID
	supervisor, minions := p.supervisor(), p.minions[s.Kind]
	j := &job{
		Runner: p.x.Runner, command: command, sent: s.Sent, unsent: unsent, minions: minions, warn: p.warn,
		silence: p.req.SilenceLimit(), ticket: p.x.ticket, required: p.req.Expect.Minions,
	}
	defer j.ticket.spent()
	j.save = func(ctx context.Context, due bool) error {
		p.x.dirty = p.x.dirty || len(j.awaited) > 0 && p.outcome.Summary.Total == 0
		return p.x.saveAsNeeded(ctx, due)
	}
	j.judge = func(ret wire.Return) ci.Result { return p.judge(s, ret, supervisor.seen.Load()) }
	j.keep = func(result ci.Result) ci.Minion {
		m := p.keep(s.Kind, result)
		minions[m.ID] = m
		p.progress(m, len(minions)-len(j.awaited), max(len(minions), len(p.Fleet)))
		return m
	}
	if err := j.follow(ctx, func(ctx context.Context) { supervisor.watch(ctx, &j.loop, j.stop) }); err != nil {
		return err
	}
	if j.refused {
		p.unmark(s, j.failure)
		return nil
	}
	unfinished := j.awaiting()
	if !s.Sent.Confirmed {
		unfinished = slices.DeleteFunc(slices.Clone(command.List), j.settled)
	}
	if !supervisor.end(s, s.Sent.JID, len(unfinished) > 0 || !s.Sent.Confirmed) && j.failure != nil {
		s.Status, s.Reason = ci.Error, j.failure
	}
	for _, id := range unfinished {
		j.settle(unfinishedResult(id, s.Reason.Code))
	}
	return nil
}

func unfinishedResult(id string, code ci.Code) ci.Result {
	return verdict.Absent(id, code.Because("It had not returned when the run ended, and may still be working. Its state is unknown."))
}

func (p *plan) progress(m ci.Minion, done, total int) {
	event := ci.Event{Type: "minion", Name: m.ID, Status: m.Status, Done: done, Total: total}
	if m.Reason != nil {
		event.Message, _, _ = strings.Cut(m.Reason.Message, "\n")
	}
	if waiting(m) { // it is not done, and the reason's advice is for when we give up
		refusal, _, _ := strings.Cut(event.Message, ". ")
		event.Message, event.Done, event.Total = refusal+". Trying again within busy_wait.", 0, 0
	}
	p.x.tell(event)
}

func (p *plan) judge(s *stage, ret wire.Return, h *halt) ci.Result {
	result := verdict.Minion(requestOf(p.req, s.Kind), ret)
	switch code := codeOf(result.Minion); {
	case code == ci.CodeBusy && p.req.Kind != ci.KindJob:
		result.Status = ci.Pending
	case code == ci.CodeChanged && s.Kind == ci.StageIdempotent:
		result.Reason = ci.CodeNotIdempotent.Because("Checked again after the apply. %s", result.Reason.Message)
	case h == nil || !h.stop:
	case code == ci.CodeNoStates:
		result.Reason = h.code.Because("It was told to stop, and ran no state.")
	case code == "" && len(result.States) > 0:
		// Salt leaves out the states that a stop cut off, and calls the rest a success.
		result.Status, result.Reason = ci.Failed, h.code.Because("It was told to stop, and ran nothing after the state: %s", result.States[len(result.States)-1].ID)
	}
	return result
}

func codeOf(m ci.Minion) ci.Code {
	if m.Reason == nil {
		return ""
	}
	return m.Reason.Code
}

// stop is the supervisor's way to stop a job.
func (j *job) stop(ctx context.Context, force bool) error {
	var target saltclient.Command
	if !j.do(ctx, func() {
		target = saltclient.Command{Target: j.command.Target, TargetType: j.command.TargetType, List: j.command.List}
		if j.sent.Confirmed && !j.guessed() {
			target.List = append([]string{}, j.awaiting()...)
		}
	}) {
		return ctx.Err()
	}
	if target.List != nil && len(target.List) == 0 {
		return nil
	}
	return j.stopOn(ctx, target, j.sent.JID, force)
}

// stopOn sends soft_kill even with force: it also stops a job that has not begun yet.
func (r *Runner) stopOn(ctx context.Context, target saltclient.Command, jid string, force bool) error {
	q := question{Command: target, wait: stopWait, hear: func(wire.Return) {}}
	q.Function, q.Args = "state.soft_kill", []any{jid}
	if !force {
		return r.ask(ctx, q)
	}
	_, softErr := r.salt.Publish(ctx, q.Command)
	q.Function = "saltutil.term_job"
	if err := r.ask(ctx, q); err != nil {
		return errors.Join(softErr, err)
	}
	return nil
}
