package store

import (
	"context"
	"database/sql"
	"sync"
)

// A topic is the id of a run that changed, or this one, which stands for Signals.
const signalTopic = ""

type watchers struct {
	sync.Mutex
	byRun map[string]map[chan struct{}]bool
}

// Watch fires after any replica's Save of the run. It may fire for nothing, but never misses, so
// watch first and read afterwards.
func (s *Store) Watch(id string) (changed <-chan struct{}, stop func()) {
	w, c := &s.watchers, make(chan struct{}, 1)
	w.Lock()
	defer w.Unlock()
	if w.byRun == nil {
		w.byRun = map[string]map[chan struct{}]bool{}
	}
	if w.byRun[id] == nil {
		w.byRun[id] = map[chan struct{}]bool{}
	}
	w.byRun[id][c] = true
	return c, func() {
		w.Lock()
		defer w.Unlock()
		delete(w.byRun[id], c)
		if len(w.byRun[id]) == 0 {
			delete(w.byRun, id)
		}
	}
}

// Signals fires when, on any replica, a run is canceled or approved, or leases are released. It may fire
// for nothing, and serves one receiver.
func (s *Store) Signals() <-chan struct{} { return s.signals }

// writeAndNotify is write for a change that others wait for.
func (s *Store) writeAndNotify(ctx context.Context, topics []string, work func(context.Context, *sql.Tx) error) error {
	committing := false
	err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := work(ctx, tx)
		if err == nil && s.notify != "" {
			_, err = tx.ExecContext(ctx, s.notify, topics)
		}
		committing = err == nil
		return err
	})
	if committing { // a commit that reports an error may have happened
		for _, topic := range topics {
			s.wake(topic)
		}
	}
	return err
}

func (s *Store) wake(topic string) {
	if topic == signalTopic {
		signal(s.signals)
		return
	}
	s.watchers.Lock()
	defer s.watchers.Unlock()
	for c := range s.watchers.byRun[topic] {
		signal(c)
	}
}

func (s *Store) wakeAll() {
	signal(s.signals)
	s.watchers.Lock()
	defer s.watchers.Unlock()
	for _, channels := range s.watchers.byRun {
		for c := range channels {
			signal(c)
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
