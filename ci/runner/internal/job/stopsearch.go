package job

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// UnseenStop is the warning where events were lost and the master's jobs cannot be listed.
const UnseenStop = "Some of Salt's events were not seen, and jobs.list_jobs gave no answer. " +
	"If someone else stopped the job with state.soft_kill meanwhile, that does not show."

// StopSearch looks in the job cache for a stop that was sent while events were being lost.
type StopSearch struct {
	function string
	jids     []string

	call     *exchange.Call
	failures int
	next     time.Time
	listed   bool
	unread   []string // stops whose arguments the listing leaves out, as it does a runner's
}

// NewStopSearch prepares a search among the jobs of a function, for one that names one of the
// jids. The first jid must be Salt's own if the function is a runner.
func NewStopSearch(function string, jids ...string) *StopSearch {
	return &StopSearch{function: function, jids: jids}
}

// Advance gives the stop, if there was one. Where the cache cannot say, it warns.
func (s *StopSearch) Advance(r *exchange.Round) (stop *wire.Stop, done bool) {
	if s.call.Answered() {
		a := s.call.Answer
		s.call = nil
		switch jobs, readable := s.read(a); {
		case readable:
			for _, job := range jobs {
				if stop, ok := job.Stop(); ok && slices.Contains(s.jids, stop.JID) {
					return &stop, true
				}
			}
		case a.Unreachable():
			s.next = r.Now.Add(time.Second)
		default:
			s.failures, s.next = s.failures+1, r.Now.Add(time.Second)
		}
		if a.Forbidden() || s.failures == MaxTries {
			r.Warn(UnseenStop)
			return nil, true
		}
	}
	switch {
	case s.listed && len(s.unread) == 0:
		return nil, true
	case s.call != nil || !r.Reached(s.next):
	case s.listed:
		s.call = r.Send(exchange.Call{Kind: exchange.LookUp, JID: s.unread[0]})
	default:
		s.call = r.Send(exchange.Call{Kind: exchange.RunRunner, Function: "jobs.list_jobs", Kwargs: map[string]any{"search_function": s.function}})
	}
	return nil, false
}

func (s *StopSearch) read(a *exchange.Answer) (jobs []wire.Job, readable bool) {
	if a.Failure != nil {
		return nil, false
	}
	if s.listed {
		s.unread = s.unread[1:]
		return []wire.Job{a.Job}, true
	}
	var listing wire.Listing
	listing, s.listed = wire.ListingOf(a.Return)
	for _, job := range listing.Jobs {
		if len(job.Args.Array()) == 0 && job.JID > s.jids[0] {
			s.unread = append(s.unread, job.JID)
		}
	}
	return listing.Jobs, s.listed
}
