package recorded

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Run gives the masked run and results that the recording comes to, with a fixed id and times.
func (r Recording) Run() (ci.Run, []ci.Result) {
	req := r.Parsed()
	outcome, results := r.Replay(r.Events())
	masker := mask.New(nil, req)
	for _, event := range r.Events() {
		if data, _ := event.Data(); event.Kind == wire.StepStart {
			masker.Learn(data.Value())
		}
	}
	for i := range results {
		masker.Result(&results[i])
	}
	masker.Outcome(&outcome)
	began := time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)
	return ci.Run{
		ID: "01900000-0000-7000-8000-000000000000", Outcome: outcome, JIDs: []string{r.JID}, Caller: "admin",
		CreatedAt: began, StartedAt: began, FinishedAt: began.Add(3 * time.Second), Request: masker.Request(req),
	}, results
}

// Replay judges events, the recording's own or altered ones, as if no more were to come and the
// job cache held nothing.
func (r Recording) Replay(events []wire.Event) (ci.Outcome, []ci.Result) {
	req := r.Parsed()
	if req.Kind.Targeted() {
		return r.replayJob(req, events)
	}
	trace := verdict.NewTrace(req, r.JID)
	ours := r.JID // a runner's jid is Salt's; an orchestration's is on the first call that holds ours
	for _, event := range events {
		trace.Observe(event)
		if data, _ := event.Data(); event.Kind == wire.RunNew && ours == r.JID &&
			wire.Keyword(data.Get("fun_args"), "orchestration_jid").Str == r.JID {
			ours = event.JID
		}
		if ret, ok := event.Return(); ok && event.Kind == wire.RunReturn && event.JID == ours {
			if req.Kind == ci.KindRunner {
				return verdict.Runner(req, ret)
			}
			return verdict.Orchestration(req, ret, trace)
		}
	}
	outcome, results := trace.Unfinished()
	outcome.End(ci.Error, ci.CodeOutcomeUnknown.Because("The master did not return."))
	return outcome, results
}

func (r Recording) replayJob(req ci.Request, events []wire.Event) (ci.Outcome, []ci.Result) {
	byID := map[string]ci.Result{}
	for _, event := range events {
		if event.JID != r.JID {
			continue
		}
		if ret, ok := event.Return(); ok {
			byID[ret.Minion] = verdict.Minion(req, ret)
		} else if data, _ := event.Data(); event.Kind == wire.JobNew {
			for _, id := range wire.NewJobOf(data).Minions {
				byID[id] = verdict.Silent(id)
			}
		}
	}
	var results []ci.Result
	var minions []ci.Minion
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		results, minions = append(results, byID[id]), append(minions, byID[id].Minion)
	}
	return verdict.Fleet(req, minions), results
}
