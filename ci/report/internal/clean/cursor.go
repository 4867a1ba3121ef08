package clean

import (
	"math"
	"strings"
)

const (
	noMatch = -1
	many    = math.MaxInt
)

// cursor is a place in a text. Each method moves it past what it names, or else to noMatch, where it stays.
type cursor struct {
	text string
	at   int
}

// word takes the first of the choices that fits.
func (c cursor) word(choices ...string) cursor {
	for _, choice := range choices {
		if c.at != noMatch && strings.HasPrefix(c.text[c.at:], choice) {
			return cursor{c.text, c.at + len(choice)}
		}
	}
	return cursor{at: noMatch}
}

func (c cursor) run(set *byteSet, least, most int) cursor {
	n := 0
	for c.at != noMatch && n < most && c.at+n < len(c.text) && set[c.text[c.at+n]] {
		n++
	}
	if n < least {
		return cursor{at: noMatch}
	}
	return cursor{c.text, c.at + n}
}

func (c cursor) digits(least, most int) cursor { return c.run(digits, least, most) }

// or moves on to further, if that matched.
func (c cursor) or(further cursor) cursor {
	if further.at == noMatch {
		return c
	}
	return further
}

func (c cursor) fraction(points ...string) cursor { return c.or(c.word(points...).digits(1, many)) }

func (c cursor) beforeDigit() cursor {
	if c.digits(1, 1).at == noMatch {
		return cursor{at: noMatch}
	}
	return c
}
