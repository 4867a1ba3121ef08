package words

import (
	"fmt"
	"strconv"
)

// Plural is "1 minion" or "3 minions".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Counted is "3 failed", or nothing for none.
func Counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + what
}

// NotShown says how many things a report had no room for, if any.
func NotShown(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("Not shown: %s. The run's results have everything.", Plural(n, "more "+what))
}

// LinesLeftOut is the line that stands for those that were cut.
func LinesLeftOut(n int) string { return "[" + Plural(n, "line") + " left out]" }
