package ci

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known name that a mistyped one most likely means, or "" if none is near.
func Nearest(name string, known []string) string {
	if len(name) > 64 {
		return ""
	}
	name = strings.ToLower(name)
	nearest, least := "", len(name)/4+2 // one typing error is allowed, and one more for every four letters
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if distance < least && distance < len(candidate) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
