package notify

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/store"
)

// CommitStatuses names a push hook and its project. Each of its runs' verdicts is set as the status of the pushed commit.
type CommitStatuses struct {
	Hook, Branch string
	Project      *forge.Project
}

func (n *Notifier) statusQueues(config Config) (all []queue) {
	attempts := promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "saltproof_commit_statuses_total",
		Help: "Attempts to set the status of a pushed commit, by outcome: sent, retried or dropped.",
	}, []string{"hook", "outcome"})
	for _, s := range config.Statuses {
		all = append(all, queue{
			name:      "hook://" + s.Hook, // no Destination can have this name
			recipient: recipient{"the forge", "check that the hook's forge token may set commit statuses"},
			log:       n.log.With("hook", s.Hook),
			count:     func(outcome string, times float64) { attempts.WithLabelValues(s.Hook, outcome).Add(times) },
			wantsRun:  func(run ci.Run) bool { return run.Status.Finished() && run.Push != nil && run.Push.Hook == s.Hook },
			send:      func(ctx context.Context, m store.Message) error { return n.setStatus(ctx, s, m) },
		})
	}
	return all
}

func (n *Notifier) setStatus(ctx context.Context, s CommitStatuses, m store.Message) error {
	ctx, cancel := context.WithTimeout(ctx, composeTime+postTime)
	defer cancel()
	run, err := n.store.Get(ctx, m.RunID)
	if err != nil {
		return err
	}
	if run.Push == nil {
		return store.ErrUnreadable
	}
	status := forge.Status{Name: "saltproof/hook/" + s.Hook, State: run.Status, Description: report.Headline(run), Branch: s.Branch}
	if run.Request.DryRun() {
		status.Name += " (dry run)"
	}
	status.Name += environmentTag(run.Environment) // so that two services with one hook name keep two statuses
	status.URL = n.page(run)
	return s.Project.SetStatus(ctx, run.Push.After, status)
}
