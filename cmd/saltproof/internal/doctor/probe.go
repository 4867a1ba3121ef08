package doctor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	firstAnswer = 30 * time.Second // as long as a run waits, by default, for a sign of life
	nextAnswer  = 5 * time.Second
)

// answers is what came of one job.
type answers struct {
	jid     string
	heard   bool                // any of its events showed on the stream
	listed  []string            // by the master
	below   map[string][]string // the minions that each syndic listed
	returns map[string]int      // how many each minion sent
}

// probe publishes a search for a job that does not exist, which every user may do and which
// changes nothing. It listens until answers stop coming, even when every listed minion has answered:
// a syndic's list, or a second machine's return, may still follow.
func (e *exam) probe(ctx context.Context, command saltclient.Command) (job answers, err error) {
	job = answers{jid: saltclient.NewJID(), below: map[string][]string{}, returns: map[string]int{}}
	events := e.salt.Subscribe(job.jid)
	defer events.Close()
	command.JID, command.Function, command.Args = job.jid, "saltutil.find_job", []any{nothing}
	if job.listed, err = e.salt.Publish(ctx, command); err != nil {
		return job, err
	}
	patience, limit := time.NewTimer(firstAnswer), time.Now().Add(firstAnswer)
	for {
		select {
		case <-events.Ready():
		case <-patience.C:
			// A slow minion gets as long as the first one did. A syndic's own key never answers.
			awaited := slices.ContainsFunc(job.silent(), func(id string) bool { _, syndic := job.below[id]; return !syndic })
			if !awaited || command.TargetType == listOnly || !time.Now().Before(limit) {
				return job, nil
			}
			patience.Reset(time.Until(limit))
		case <-ctx.Done():
			return job, nil
		}
		for _, event := range events.Take() {
			job.take(event)
			// No minion runs a job whose target is listOnly, so there the lists are the answers.
			if event.Kind == wire.JobReturn || event.Kind == wire.SyndicJobNew && command.TargetType == listOnly {
				patience.Reset(nextAnswer)
			}
		}
	}
}

func (a *answers) take(event wire.Event) {
	a.heard = a.heard || event.Kind != wire.Gap
	switch event.Kind {
	case wire.JobReturn:
		a.returns[event.Minion]++
	case wire.SyndicJobNew:
		data, _ := event.Data() // a list that cannot be read still shows the syndic
		a.below[event.Syndic()] = wire.NewJobOf(data).Minions
	}
}

// silent lists, in order, the minions that anyone listed and that did not answer.
func (a answers) silent() []string {
	ids := slices.Concat(append(slices.Collect(maps.Values(a.below)), a.listed)...)
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return a.returns[id] > 0 })
}

// repeated lists, in order, the ids that answered more than once.
func (a answers) repeated() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.returns)), func(id string) bool { return a.returns[id] < 2 })
}
