package saltclient

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

var lastJID struct {
	sync.Mutex
	at time.Time
}

// NewJID makes a job id. Salt reads it as a UTC time in microseconds; the last digits are random
// in case two replicas, with coarse clocks, publish at the same moment.
func NewJID() string {
	lastJID.Lock()
	defer lastJID.Unlock()
	at := time.Now().UTC().Truncate(time.Millisecond).Add(rand.N(time.Millisecond).Truncate(time.Microsecond))
	if !at.After(lastJID.at) {
		at = lastJID.at.Add(time.Microsecond)
	}
	lastJID.at = at
	return fmt.Sprintf("%s%06d", at.Format("20060102150405"), at.Nanosecond()/1000)
}
