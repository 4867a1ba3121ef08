package fleet

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/saltproof/saltproof/ci/store"
)

const (
	progressNote = "progress"
	// longestJob is for how long a published job and a stop are remembered.
	longestJob = 2 * time.Hour
)

// progress says how far the events have been stored. The next process goes on from it.
type progress struct {
	Until time.Time          `json:"until"`
	Open  map[string]openJob `json:"open"`  // by jid: published state runs that not all their minions have answered
	Stops map[string]stop    `json:"stops"` // by minion: a state.soft_kill since its last result

	LatestJID string    `json:"latest_jid"` // of a result, by which to see that the master caches results
	Uncached  time.Time `json:"uncached"`   // when a schedule last returned that is never cached
}

type openJob struct {
	At      time.Time `json:"at"`
	Awaited int       `json:"awaited"`
}

type stop struct {
	At  time.Time `json:"at"`
	JID string    `json:"jid"`
}

// countReturn forgets an open job once all its minions have answered.
func (p *progress) countReturn(jid string) {
	job := p.Open[jid]
	job.Awaited--
	if job.Awaited > 0 {
		p.Open[jid] = job
	} else {
		delete(p.Open, jid)
	}
}

func (w *watcher) loadProgress(ctx context.Context) {
	w.retryStore(ctx, func() error {
		_, err := w.fleet.store.Note(ctx, progressNote, &w.progress)
		if errors.Is(err, store.ErrUnreadable) {
			w.noteMissed(ctx, err)
			return nil
		}
		return err
	})
}

// saveProgress does nothing once ctx has ended, since the last events may then not have been stored.
func (w *watcher) saveProgress(ctx context.Context) {
	old := w.progress.Until.Add(-longestJob)
	maps.DeleteFunc(w.progress.Open, func(_ string, job openJob) bool { return job.At.Before(old) })
	maps.DeleteFunc(w.progress.Stops, func(_ string, s stop) bool { return s.At.Before(old) })
	w.retryStore(ctx, func() error { return w.fleet.store.PutNote(ctx, progressNote, w.progress) })
}
