package wire

import (
	"strings"
	"time"
)

// TimeOf reads the _stamp of an event, which is the master's time in UTC.
func TimeOf(stamp string) (time.Time, bool) {
	at, err := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSuffix(stamp, "+00:00"))
	return at, err == nil
}

// TimeOfJID gives the time at which a jid was made, which Salt writes in UTC.
func TimeOfJID(jid string) (time.Time, bool) {
	digits, _, _ := strings.Cut(jid, "_") // unique_jid adds the process id
	if len(digits) != 20 {
		return time.Time{}, false
	}
	at, err := time.Parse("20060102150405.000000", digits[:14]+"."+digits[14:])
	return at, err == nil
}
