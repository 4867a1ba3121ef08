package verdict

import (
	"slices"
	"strings"
	"time"
)

// windowsOf gives the stretches of time in which a step with no announcement may have run. The
// master's time zone is unknown, so there is one for each zone that puts the whole orchestration
// between the making of its jid and the listing. Mostly that is one.
func (w *walk) windowsOf(step state) (windows []span) {
	began, ok := step.began()
	if !ok || w.trace.listing == nil || w.began.IsZero() {
		return nil
	}
	sinceFirst := time.Duration(w.timeline.lastMS * float64(time.Millisecond))
	earliest := w.began.Add(sinceFirst)
	from := earliest.Add(untilTimeOfDay(earliest, began))
	for ; !from.Add(w.length - sinceFirst).After(w.trace.listing.at); from = from.Add(zoneStep) {
		windows = append(windows, span{from, from.Add(step.took())})
	}
	return windows
}

// findUnannounced handles a step with no jid whose announcement was missed, so that its target and
// arguments are unknown. If minions answered it, it was a batch. Its own jobs are among those that
// the job cache lists for its time, so it is proved where no choice among those changes the verdict.
func (s *stepSearch) findUnannounced() {
	const lost = "It names no job, and its events were not seen."
	if len(s.windows) == 0 || len(s.named) == 0 {
		s.doubt = lost
		return
	}
	var meanwhile []*child
	for _, when := range s.windows {
		meanwhile = append(meanwhile, when.of(s.trace.listing.jobs)...)
	}
	slices.SortFunc(meanwhile, func(a, b *child) int { return strings.Compare(a.jid, b.jid) })
	meanwhile = slices.Compact(meanwhile) // the windows of a long step overlap
	calls := filter(meanwhile, func(c *child) bool { return c.targetType == "list" && slices.Contains(s.functions(), c.function) })
	waves := s.wavesOnItsMinions(calls, nil)
	if len(waves) == 0 || !s.lookUp(waves) {
		s.doubt = lost + " The job cache did not give its jobs."
		return
	}
	pings, found := s.openingPings(meanwhile, waves)
	if !found || len(pings) == 0 {
		s.doubt = lost + " The job cache did not give the ping that lists its minions."
		return
	}
	same := func(c *child) bool {
		return slices.Equal(s.trace.members(c), s.trace.members(pings[0])) && slices.Equal(c.unknownIDs(), pings[0].unknownIDs())
	}
	if len(filter(pings, same)) < len(pings) {
		s.doubt = lost + " The ping that lists its minions cannot be told from others in the job cache."
		return
	}
	// A failed step leaves its unchanged minions out, so the ping may show more waves to look up.
	waves = slices.DeleteFunc(s.wavesOnItsMinions(calls, pings), func(c *child) bool { return c == pings[0] })
	if !s.lookUp(waves) {
		s.doubt = lost + " The job cache did not give its jobs."
	}
	s.judgeBatch(pings, waves)
}

// openingPings gives the pings that may have opened a batch with some of these waves: those that
// came before a wave for each minion that Salt names, and that reached them all.
func (s *stepSearch) openingPings(jobs, waves []*child) (pings []*child, found bool) {
	reaching := byMinion(waves)
	pings = filter(jobs, func(ping *child) bool {
		for id := range s.named {
			if ping.callKey != pingCall || !slices.ContainsFunc(reaching[id], func(c *child) bool { return c.at.After(ping.at) }) {
				return false
			}
		}
		return true
	})
	found = s.lookUp(pings)
	return filter(pings, func(ping *child) bool {
		for id := range s.named {
			if !ping.lists(id) && !ping.returned(id) {
				return false
			}
		}
		return true
	}), found
}
