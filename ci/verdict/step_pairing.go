package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// announcementsOf gives the announcements that may be a step's, in order, and when the step ended.
// There are several only where it was retried, or ran in parallel with steps of the same name.
func (w *walk) announcementsOf(step state) (found []*announcement, end time.Time) {
	began, ok := step.began()
	if !ok {
		return nil, end
	}
	found = filter(w.trace.announcedWithin(stepName{step.function, step.name}, began, step.took()), func(s *announcement) bool { return !w.taken[s] })
	if len(found) == 0 {
		return nil, end
	}
	slices.SortFunc(found, func(a, b *announcement) int { return a.order - b.order })
	lag := func(s *announcement) time.Duration { return untilTimeOfDay(began, s.at) }
	first := slices.MinFunc(found, func(a, b *announcement) int { return cmp.Compare(lag(a), lag(b)) })
	during := span{first.at, first.at.Add(step.took() - lag(first))}
	return filter(found, func(s *announcement) bool { return during.holds(s.at) }), during.to
}

// search finds a step's evidence. rest_tornado drops events without a gap, so a step whose events
// do not explain Salt's account is searched again as after one.
func (w *walk) search(step state) *stepSearch {
	account := accountOf(step, w.commaIDs)
	found := w.searchByAnnouncement(account, false)
	if found.lacksJobs && !found.needsListing {
		found = w.searchByAnnouncement(account, true)
	}
	if found.announcement != nil {
		w.taken[found.announcement] = true
	}
	return found
}

// searchByAnnouncement searches with the step's announcement. Parallel steps announce themselves in any order, so
// the one is taken whose jobs agree best with Salt's account of the step.
func (w *walk) searchByAnnouncement(account account, eventsLost bool) *stepSearch {
	step := account.step
	announcements, end := w.announcementsOf(step)
	if len(announcements) == 0 {
		return w.runSearch(&stepSearch{account: account, windows: w.windowsOf(step)})
	}
	searches := make([]*stepSearch, len(announcements))
	for i, s := range announcements {
		searches[i] = w.runSearch(&stepSearch{account: account, announcement: s, when: span{s.at, end}, evidence: evidence{needsListing: eventsLost}})
	}
	best := slices.MinFunc(searches, func(a, b *stepSearch) int {
		return cmp.Or(a.conflicts()-b.conflicts(), cmp.Compare(a.timeFromLastReturn(), b.timeFromLastReturn()))
	})
	// Its own announcement may be lost, and those that were seen be a parallel step's.
	if best.needsListing && len(best.wanted) == 0 && best.conflicts() > 0 {
		if alone := w.runSearch(&stepSearch{account: account, windows: w.windowsOf(step)}); alone.conflicts() == 0 {
			return alone
		}
	}
	if strings.HasPrefix(step.comment, retriedPrefix) { // only the last attempt counts
		for _, later := range searches {
			if later.announcement.callKey == best.announcement.callKey && later.announcement.target == best.announcement.target {
				best = later
			}
		}
	}
	return best
}

func (w *walk) runSearch(s *stepSearch) *stepSearch {
	s.trace = w.trace
	if s.announcement == nil || !s.announcement.ssh {
		s.find()
	}
	w.wanted = append(w.wanted, s.wanted...)
	needsListing := s.needsListing || s.seeksWaves
	w.needsListing = w.needsListing || needsListing
	if needsListing || s.announcement.batch { // there is one listing, and it may show that any batch lost events
		w.toList = append(w.toList, s.functions()...)
	}
	return s
}

// conflicts counts the signs that the announcement is another step's. A failure is no such sign.
func (s *stepSearch) conflicts() (n int) {
	if s.doubt != "" {
		n++
	}
	if s.announcement != nil && s.step.jid != "" && !s.announcement.mayPublish(s.trace.jobs[s.step.jid]) {
		n++
	}
	for id, result := range s.results {
		if s.announcement != nil && s.announcement.batch && !s.pinged(id) && s.named[id] {
			n++ // the announced target does not reach it
		}
		if isUnverified(result.Minion) || result.Status == ci.NotRun || result.JID != "" && s.contradicts(s.trace.jobs[result.JID], id) {
			n++
		}
	}
	return n
}

// timeFromLastReturn gives how far the step's end is from the last return of its jobs.
func (s *stepSearch) timeFromLastReturn() time.Duration {
	var last time.Time
	for _, job := range s.jobs {
		for _, answer := range job.returns {
			if answer.at.After(last) {
				last = answer.at
			}
		}
	}
	return s.when.to.Sub(last).Abs()
}
