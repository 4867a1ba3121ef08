package words

import (
	"fmt"
	"strings"
)

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(NonEmpty(parts), separator)
}

// Commas joins the parts that are not empty, with commas.
func Commas(parts ...string) string { return Join(", ", parts...) }

// And is "a, b and c", of the parts that are not empty.
func And(parts ...string) string {
	parts = NonEmpty(parts)
	if last := len(parts) - 1; last > 0 {
		return Commas(parts[:last]...) + " and " + parts[last]
	}
	return Commas(parts...)
}

// NonEmpty gives the parts that are not empty.
func NonEmpty(parts []string) (kept []string) {
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return kept
}

// List lists the first items and counts the others.
func List[T any](items []T, limit int, separator string, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(limit, len(items))] {
		shown = append(shown, show(item))
	}
	text := strings.Join(shown, separator)
	if len(items) > limit {
		text += fmt.Sprintf(" and %d more", len(items)-limit)
	}
	return text
}
