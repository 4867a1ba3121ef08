package mask

import (
	"math/bits"
	"regexp"
	"strings"
)

// shape is a secret that is known by its look, or by the command around it.
type shape struct {
	cue     cues
	prefix  string
	pattern *regexp.Regexp          // its group is the secret; without one, the whole match
	accepts func(value string) bool // tells the secret from words and placeholders
}

// newShape needs a pattern that begins with plain text, which is far cheaper to look for.
func newShape(cue cues, pattern string, accepts func(string) bool) shape {
	compiled := regexp.MustCompile(pattern)
	prefix, _ := compiled.LiteralPrefix()
	return shape{cue, prefix, compiled, accepts}
}

func token(pattern string) shape {
	return newShape(cueLongWord, pattern, func(string) bool { return true })
}

const (
	// A command may go on over several lines, and Salt's errors show one as a list: ['mysql', '-pX'].
	gap       = `(?:(?:[ \t]|\\\n)+|['"], ?['"])`
	arguments = `(?:` + gap + `[^\s;|&]+)*?` + gap // any others of the same command
	argument  = `(?:'([^'\n]+)'|"([^"\n]+)"|([^\s"';|&-][^\s"']*))`
	sqlString = `\\?['"]((?:[^\s'"\\])(?:[^'"\n\\]|''|\\[^'"\n])*)\\?['"]`
)

// There is room for 64: see shapesByByte.
var shapes = []shape{
	token(`gh[pousr]_[A-Za-z0-9]{20,}`), token(`github_pat_\w{20,}`),
	token(`gl(?:pat|dt|rt|rtr|cbt|ptt|ft|imt|oas|soat|agent|ffct|wt)-[\w-]{16,}(?:\.[\w-]+)*`), token(`GR1348941[\w-]{20,}`),
	token(`xox[a-z]-\d[A-Za-z0-9-]{9,}`), token(`xapp-\d-[A-Za-z0-9-]{10,}`),
	token(`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})`),
	token(`AKIA[A-Z0-9]{16}\b`), token(`ASIA[A-Z0-9]{16}\b`),
	token(`hv[sbr]\.[\w-]{20,}`), newShape(cueLongWord, `s\.[A-Za-z0-9]{24}\b`, isGeneratedWithDigit), // Vault's, new and old
	token(`eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*(?:\.[\w-]+)*`), // a JWT; an encrypted one has more parts
	token(`eyJ[\w-]{8,}\.\.[\w-]+(?:\.[\w-]+)*`),
	token(`npm_[A-Za-z0-9]{36}`), token(`pypi-AgE[\w-]{40,}`), token(`AIza[\w-]{35}`), token(`sk_live_[A-Za-z0-9]{20,}`),

	newShape(cueCapitalB, `Bearer +([\w.~+/-]{7,}[\w/]=*)`, isNoWord),
	newShape(cueCapitalB, `Basic +([A-Za-z0-9+/]{8,}=*)`, isBasicCredentials),

	newShape(cueDash, `curl`+arguments+`(?:-[A-Za-z]*u`+gap+`?|--(?:proxy-)?user(?:=|`+gap+`))(?:'[^\s:']*:([^'\n]+)'|"[^\s:"]*:([^"\n]+)"|[^\s:'"]*:`+argument+`)`, isValue),
	newShape(cueDash, `mysql(?:dump|admin)?`+arguments+`-p`+argument, isValue),
	newShape(cueDash, `mariadb(?:-dump|-admin)?`+arguments+`-p`+argument, isValue),
	newShape(cueDash, `sshpass`+gap+`-p`+gap+`?`+argument, isValue),
	newShape(cueDash, `docker`+gap+`login`+arguments+`-p`+gap+argument, isValue),
	newShape(cueDash, `redis-cli`+arguments+`-a`+gap+argument, isValue),
	newShape(cueDash, `-pass(?:in|out|word)?`+gap+`['"]?pass:`+argument, isValue), // openssl

	newShape(cueQuote, `IDENTIFIED (?:WITH \w+ )?BY `+sqlString, isValue), newShape(cueQuote, `identified (?:with \w+ )?by `+sqlString, isValue),
	newShape(cueQuote, `PASSWORD `+sqlString, isValue), newShape(cueQuote, `password `+sqlString, isValue),
}

// shapesByByte has, for each of a prefix's first four positions and each byte, one bit for every shape that
// allows it there. So one pass over a text picks the few shapes worth trying.
var shapesByByte = func() (table [4][256]uint64) {
	for i, s := range shapes {
		for position := range table {
			for c := range 256 {
				if position >= len(s.prefix) || s.prefix[position] == byte(c) {
					table[position][c] |= 1 << i
				}
			}
		}
	}
	return table
}()

// shapedSecrets appends the secrets that have one of the shapes.
func shapedSecrets(spans []span, text string, found cues) []span {
	if !found.has(cueLongWord | cueCapitalB | cueDash | cueQuote) {
		return spans
	}
	var candidates uint64
	for t, rest := &shapesByByte, text; len(rest) >= 4; rest = rest[1:] {
		candidates |= t[0][rest[0]] & t[1][rest[1]] & t[2][rest[2]] & t[3][rest[3]]
	}
	for ; candidates != 0; candidates &= candidates - 1 {
		s := &shapes[bits.TrailingZeros64(candidates)]
		if !found.has(s.cue) || !strings.Contains(text, s.prefix) {
			continue
		}
		for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			if secret := lastGroup(at); s.accepts(secret.in(text)) {
				spans = append(spans, secret)
			}
		}
	}
	return spans
}

// lastGroup gives the last group that took part in a match, or else the match.
func lastGroup(at []int) span {
	for at[len(at)-1] < 0 {
		at = at[:len(at)-2]
	}
	return span{at[len(at)-2], at[len(at)-1]}
}
