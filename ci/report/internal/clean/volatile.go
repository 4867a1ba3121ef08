package clean

import (
	"strings"

	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// Generalize takes out what differs between two minions' accounts of one failure.
func Generalize(text, minion string) string {
	return replaceVolatile(statetext.ReplaceMinionID(text, minion))
}

// replaceVolatile puts # for what differs between two occurrences of one failure: dates, times,
// durations, epochs, jids, pids, addresses in memory and temporary names. Other numbers are kept: a 404
// and a 503 are two causes. Its test says the same as a regular expression, which is too slow for a fleet.
func replaceVolatile(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if !firstBytes[text[i]] || i+1 == len(text) || !secondBytes[text[i+1]] {
			continue
		}
		if end := volatileEnd(text, i); end > i {
			out.WriteString(text[copied:i])
			out.WriteByte('#')
			copied, i = end, end-1
		}
	}
	return out.String() + text[copied:]
}

type byteSet [256]bool

func bytesOf(members string) (set *byteSet) {
	set = new(byteSet)
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

var (
	// Every volatile piece starts with one of each, which spares most places a closer look.
	firstBytes, secondBytes = bytesOf("0123456789[lpPt"), bytesOf("0123456789:. hmsxirIR")

	digits, hex   = bytesOf("0123456789"), bytesOf("0123456789abcdef")
	wordBytes     = bytesOf("0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	pidSeparators = bytesOf(" \t:=#([\"'")
	spaces        = bytesOf(" ")
)

// volatileEnd gives the end of the volatile piece that starts at i, or noMatch.
func volatileEnd(text string, i int) int {
	c, startsWord := cursor{text, i}, i == 0 || !wordBytes[text[i-1]]
	switch text[i] {
	case '[': // syslog's pid
		if startsWord {
			return noMatch
		}
		return c.word("[").digits(1, many).word("]:").at
	case 'l': // a shell's pid
		return c.word("line ").digits(1, many).word(":").run(spaces, 1, many).digits(1, many).word(" ").at
	case 't':
		c = c.word("tmp")
		return c.or(c.word(".")).run(wordBytes, 6, many).at
	case 'p', 'P':
		if !startsWord {
			return noMatch
		}
		return c.word("pid", "Pid", "PID", "process", "Process", "PROCESS").run(pidSeparators, 1, 3).digits(1, many).at
	}
	date := c.digits(4, 4).word("-", "/").digits(2, 2).word("-", "/").digits(2, 2)
	clock := c.digits(1, 2).word(":").digits(2, 2).word(":").digits(2, 2).fraction(".", ",")
	address := c.word("0x").run(hex, 8, many)
	if end := max(date.at, clock.at, address.at); end != noMatch || !startsWord {
		return end
	}
	if epoch := c.digits(10, many).fraction("."); epoch.at != noMatch {
		return epoch.at
	}
	for next := c; next.at != noMatch; next = c.digits(1, many).word("h", "m").beforeDigit() {
		c = next
	}
	c = c.digits(1, many).fraction(".")
	if c = c.or(c.word(" ")).word("ms", "seconds", "secs", "sec", "s"); c.run(wordBytes, 1, 1).at != noMatch {
		return noMatch
	}
	return c.at
}
