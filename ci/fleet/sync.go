package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// A sync publishes a job to a target type that every master matches with all its keys, and no minion
// with anything. Salt's answer lists the keys. The job's event is also a marker: once the watcher
// gets to it, every earlier return has been stored.
const (
	listType     = "compound_pillar_exact"
	listFunction = "saltutil.find_job"

	syncTime  = 15 * time.Second
	syncPause = time.Second     // the least time between two, however many read
	syncRetry = 5 * time.Second // after one that failed
	syncEvery = 5 * time.Minute // when nobody reads
)

var errNotYet = errors.New("it has only just started")

// attempt is one sync, which all who asked before it began share.
type attempt struct{ done chan struct{} }

func newAttempt() attempt { return attempt{make(chan struct{})} }

// syncs is what the readers, the watcher and syncAll share.
type syncs struct {
	wanted chan struct{}

	mu        sync.Mutex
	next      attempt
	marker    string // the jid of the sync that is under way
	reached   chan struct{}
	syncError error // of the last one that ended
}

// await returns when a sync that began after the call has ended.
func (s *syncs) await(ctx context.Context) error {
	s.mu.Lock()
	next := s.next
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	s.mu.Unlock()
	select {
	case <-next.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lastError says why the stored standings may be behind Salt, if they may.
func (s *syncs) lastError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.syncError
}

// reach is called by the watcher with the jid of each listing, when all before it is stored.
func (s *syncs) reach(jid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if jid == s.marker {
		s.marker = ""
		close(s.reached)
	}
}

func (f *Fleet) syncAll(ctx context.Context) {
	s := &f.syncs
	for {
		jid, reached := saltclient.NewJID(), make(chan struct{})
		s.mu.Lock()
		current, before := s.next, s.syncError
		s.next, s.marker, s.reached = newAttempt(), jid, reached
		select {
		case <-s.wanted:
		default:
		}
		s.mu.Unlock()

		err := f.syncOnce(ctx, jid, reached)
		s.mu.Lock()
		s.syncError = err
		s.mu.Unlock()
		close(current.done)

		wait := syncEvery
		if err != nil {
			wait = syncRetry
		}
		if !pause(ctx, syncPause) {
			return
		}
		if err != nil && (before == nil || errors.Is(before, errNotYet)) {
			f.log.Warn("the fleet is not up to date, so no minion counts as passed", "cause", err)
		}
		select {
		case <-s.wanted:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (f *Fleet) syncOnce(ctx context.Context, jid string, reached <-chan struct{}) error {
	limited, cancel := context.WithTimeout(ctx, syncTime)
	defer cancel()
	if err := f.salt.Connected(limited); err != nil {
		return err
	}
	ids, err := f.publishListing(limited, jid)
	noKeys := errors.Is(err, saltclient.ErrNoMatch)
	if err != nil && !noKeys {
		return fmt.Errorf("the master did not list its keys: %w", err)
	}
	if err := f.store.PutKeys(ctx, "", ids); err != nil {
		f.log.Warn("the fleet's keys were not stored", "error", err)
		return errors.New("the database does not take the list of keys") // its own words may hold its address
	}
	if noKeys {
		return nil
	}
	select {
	case <-reached:
		return nil
	case <-limited.Done():
		return fmt.Errorf("it is more than %s behind Salt's events, or is still reading the job cache after a gap in them", syncTime)
	}
}

func (f *Fleet) publishListing(ctx context.Context, jid string) ([]string, error) {
	return f.salt.Publish(ctx, saltclient.Command{JID: jid, Target: "*", TargetType: listType, Function: listFunction, Args: []any{"saltproof-lists-keys"}})
}

func isListing(job wire.Job) bool { return job.Target == "*" && job.TargetType == listType }
