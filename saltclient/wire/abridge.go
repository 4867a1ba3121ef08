package wire

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// wholeLimit is how much of an orchestration's return is kept as Salt wrote it.
	wholeLimit = 4 << 20
	// shortValue is the size up to which a value is kept in any case.
	shortValue = 256
)

// runnerData copies the data of a runner's return event, which is also what the job cache keeps.
func (c *copier) runnerData(jid string) {
	var function, named string
	c.members(func(key string) {
		switch {
		case key == "fun":
			function = c.keptValue().Str
		case key == "jid":
			named = c.keptValue().String()
		case key == "return" && named == jid && strings.HasPrefix(function, "runner."):
			c.orchestration()
		default:
			c.value()
		}
	})
}

// orchestration copies an orchestration's return. Its steps repeat the whole return of each minion
// that changed, so it grows with the fleet.
func (c *copier) orchestration() {
	c.member("data", func() {
		c.members(func(string) { // the master's id
			c.members(func(step string) {
				if strings.HasPrefix(step, "salt_|-") {
					c.member("changes", c.stepChanges)
				} else {
					c.value()
				}
			})
		})
	})
}

func (c *copier) stepChanges() {
	c.members(func(key string) {
		switch key {
		case "ret":
			c.members(func(string) { c.minionReturn() })
		case "return":
			c.orchestration()
		default:
			c.value()
		}
	})
}

// minionReturn copies the return that a step shows for one minion, abridged if the copy is long already.
func (c *copier) minionReturn() {
	raw := c.read()
	if len(c.out) > wholeLimit && len(raw) > shortValue {
		raw = abridge(raw)
	}
	c.write(raw...)
}

// Abridged is what is left of a minion's return in a long orchestration's return. The minion's own
// event has all of it.
type Abridged struct {
	Digest uint64
	Failed bool // it is no map, or one of its entries has the result false
}

const abridgedKey = "__abridged__"

func abridge(raw []byte) []byte {
	v := gjson.ParseBytes(raw)
	failed := !v.IsObject()
	if failed || strings.Contains(v.Raw, "false") {
		for _, entry := range v.ForEach {
			failed = failed || entry.IsObject() && entry.Get("result").Raw == "false"
		}
	}
	if IsTrimmed(v) {
		return fmt.Appendf(nil, `{%q:[%t,%q]}`, abridgedKey, failed, Trimmed)
	}
	return fmt.Appendf(nil, `{%q:[%t,%d]}`, abridgedKey, failed, Digest(v))
}

// AbridgedOf reports whether a step shows a minion's return in that form. IsTrimmed still says whether
// Salt had trimmed it, and then it has no digest.
func AbridgedOf(shown Value) (Abridged, bool) {
	if !strings.HasPrefix(shown.Raw, `{"`+abridgedKey+`":`) {
		return Abridged{}, false
	}
	return Abridged{Failed: shown.Get(abridgedKey + ".0").Bool(), Digest: shown.Get(abridgedKey + ".1").Uint()}, true
}
