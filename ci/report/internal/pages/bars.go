package pages

import (
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

// extent places a bar in an SVG, whose attributes, unlike styles, the policy has no need to allow.
type extent struct{ X, Width string }

func extentOf(start, length, whole float64) extent {
	const thinnest = 0.4
	if whole <= 0 {
		return extent{"0%", "0%"}
	}
	width := max(thinnest, 100*length/whole)
	return extent{fmt.Sprintf("%.2f%%", max(0, min(100*start/whole, 100-width))), fmt.Sprintf("%.2f%%", width)}
}

type segment struct {
	extent
	Word string
}

// meter divides a bar among a fleet's statuses.
func meter(s ci.Summary) (segments []segment) {
	start := 0
	statuses := []string{"passed", "not run", "silent", "failed"}
	for i, n := range []int{s.Passed, s.NotRun + s.Pending, s.NoReturn, s.Failed} {
		if n > 0 {
			segments = append(segments, segment{extentOf(float64(start), float64(n), float64(s.Total)), statuses[i]})
		}
		start += n
	}
	return segments
}
