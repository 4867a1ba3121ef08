package verdict

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// index finds a step's announcements and jobs without going through those of every other step. It
// serves one reading of a trace, which must not change meanwhile.
type index struct {
	*Trace
	byName   map[stepName][]*announcement // in order of their time within zoneStep
	byTarget map[callOnTarget][]*child    // in order of time
	answered map[target]map[string]bool
}

type stepName struct{ function, name string }

// callOnTarget is a call on a target.
type callOnTarget struct{ callKey, target string }

type target struct{ pattern, kind string }

func indexOf(t *Trace) *index {
	x := &index{Trace: t, byName: map[stepName][]*announcement{}, byTarget: map[callOnTarget][]*child{}}
	for _, s := range slices.Concat(t.announcements, t.runnerAnnouncements) {
		key := stepName{"salt." + s.kind, s.name}
		x.byName[key] = append(x.byName[key], s)
	}
	for _, announcements := range x.byName {
		slices.SortFunc(announcements, func(a, b *announcement) int { return cmp.Compare(withinZoneStep(a.at), withinZoneStep(b.at)) })
	}
	for call, jobs := range t.byCall {
		for _, job := range jobs {
			key := callOnTarget{call, job.target}
			x.byTarget[key] = append(x.byTarget[key], job)
		}
	}
	return x
}

// announcedWithin gives the announcements with a step's name that came, in some time zone, within
// so long after a time of day. The soonest is first.
func (x *index) announcedWithin(name stepName, timeOfDay time.Time, length time.Duration) (found []*announcement) {
	announcements := x.byName[name]
	first := sort.Search(len(announcements), func(i int) bool { return withinZoneStep(announcements[i].at) >= withinZoneStep(timeOfDay) })
	for i := range announcements {
		s := announcements[(first+i)%len(announcements)]
		if untilTimeOfDay(timeOfDay, s.at) > length {
			break
		}
		found = append(found, s)
	}
	return found
}

// onTarget gives the jobs with a call that began in a span, and may have been published to a step's target.
func (x *index) onTarget(s *announcement, call string, when span) []*child {
	if s.onNodegroup() {
		return filter(when.of(x.byCall[call]), s.targets)
	}
	return when.of(x.byTarget[callOnTarget{call, s.target}])
}

// answeredOn gives the minions that answered any job with the same target as this one.
func (x *index) answeredOn(job *child) map[string]bool {
	if x.answered == nil { // few orchestrations need it
		x.answered = map[target]map[string]bool{}
		for _, other := range x.jobs {
			key := target{other.target, other.targetType}
			if x.answered[key] == nil {
				x.answered[key] = map[string]bool{}
			}
			for id := range other.returns {
				x.answered[key][id] = true
			}
		}
	}
	return x.answered[target{job.target, job.targetType}]
}
