package verdict

import (
	"math"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// Salt gives a step's start only as a time of day, in the master's time zone, which is not known.

const timeOfDayLayout = "15:04:05.999999"

// zoneStep is what all time zones differ by a multiple of. An event's time is UTC, so it can be
// compared with a step's start only within that.
const zoneStep = 15 * time.Minute

// untilTimeOfDay gives how long after an instant a time of day first comes in some zone.
func untilTimeOfDay(from, timeOfDay time.Time) time.Duration {
	return (withinZoneStep(timeOfDay) - withinZoneStep(from) + zoneStep) % zoneStep
}

func withinZoneStep(t time.Time) time.Duration { return t.Sub(t.Truncate(zoneStep)) }

func (s state) began() (time.Time, bool) {
	at, err := time.Parse(timeOfDayLayout, s.startTime)
	return at, err == nil
}

func (s state) took() time.Duration { return time.Duration(s.durationMS * float64(time.Millisecond)) }

// timeline turns Salt's times of day into time since the first of them, across midnight.
type timeline struct {
	first  time.Time
	began  bool
	lastMS float64
}

func (c *timeline) since(timeOfDay string) float64 {
	at, err := time.Parse(timeOfDayLayout, timeOfDay)
	if err != nil {
		return c.lastMS
	}
	if !c.began {
		c.first, c.began = at, true
	}
	const day = 24 * 60 * 60 * 1000
	ms := float64(at.Sub(c.first).Microseconds()) / 1000
	c.lastMS = max(0, ms+day*math.Round((c.lastMS-ms)/day))
	return c.lastMS
}

// lengthOf gives the time from the start of an orchestration's first step to the end of its last.
func lengthOf(steps wire.Value) (length time.Duration) {
	var c timeline
	for _, s := range statesOf(steps) {
		length = max(length, time.Duration(c.since(s.startTime)*float64(time.Millisecond))+s.took())
	}
	return length
}
