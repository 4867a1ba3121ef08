package ci

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is written as a Go duration ("90s") or as a number of seconds.
type Duration time.Duration

var inDays = regexp.MustCompile(`(?i)^[\d.]+ ?[dw]`)

// MarshalText writes the duration as a Go string.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads a Go duration or seconds.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if _, numberErr := strconv.ParseFloat(string(text), 64); numberErr == nil {
		parsed, err = time.ParseDuration(string(text) + "s")
	}
	if err != nil && inDays.Match(text) {
		return errors.New(`has no unit above hours: write two days as "48h"`)
	}
	if err != nil || parsed < 0 {
		return errors.New(`must be a duration such as "90s" or "2h", or a number of seconds`)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalJSON reads a string or a number.
func (d *Duration) UnmarshalJSON(data []byte) error { return d.UnmarshalText(unquoted(data)) }

// ParseDays reads a whole number of days, such as "7d". Settings and filters take those; a Duration does not.
func ParseDays(text string) (d time.Duration, ok bool) {
	digits, ok := strings.CutSuffix(text, "d")
	days, err := strconv.ParseUint(digits, 10, 16)
	if !ok || err != nil {
		return 0, false
	}
	return time.Duration(days) * 24 * time.Hour, true
}

// Amount is a count of minions (3) or a share of them ("25%").
type Amount struct {
	N       int
	Percent bool
}

// Of gives the amount in a fleet of total minions. A share rounds down.
func (a Amount) Of(total int) int {
	if a.Percent {
		return total * a.N / 100
	}
	return a.N
}

func (a Amount) String() string {
	if a.Percent {
		return strconv.Itoa(a.N) + "%"
	}
	return strconv.Itoa(a.N)
}

// MarshalJSON writes a count as a number and a share as a string.
func (a Amount) MarshalJSON() ([]byte, error) {
	if a.Percent {
		return json.Marshal(a.String())
	}
	return json.Marshal(a.N)
}

// UnmarshalText reads "3" or "25%".
func (a *Amount) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || n > math.MaxInt32 || percent && n > 100 {
		return errors.New(`must be a count such as 3, or a whole percentage up to "100%"`)
	}
	*a = Amount{N: n, Percent: percent}
	return nil
}

// UnmarshalJSON reads a string or a number.
func (a *Amount) UnmarshalJSON(data []byte) error { return a.UnmarshalText(unquoted(data)) }

func unquoted(data []byte) []byte {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return data
	}
	return []byte(text)
}
