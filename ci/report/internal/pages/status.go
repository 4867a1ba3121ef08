package pages

import "slices"

// statusClass is the style sheet's class for a status word.
func statusClass(word string) string {
	switch word {
	case "ok", "passed":
		return "ok"
	case "changed", "would change", "planned":
		return "changed"
	case "failed", "tolerated":
		return word
	case "silent", "unverified", "error", "stale":
		return "unknown"
	case "queued", "running", "pending":
		return "waiting"
	}
	return "idle"
}

// troubleRank puts what counts against a run first, then what was tolerated, then all else.
func troubleRank(word string) int {
	return -slices.Index([]string{"tolerated", "unknown", "failed"}, statusClass(word)) - 1
}
