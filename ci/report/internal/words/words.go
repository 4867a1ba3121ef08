// Package words holds the small pieces of English that reports use: counts, lists and times. It knows nothing of runs.
package words

import "strings"

// Capital puts the first letter in upper case.
func Capital(s string) string { return strings.ToUpper(s[:min(1, len(s))]) + s[min(1, len(s)):] }

// Indent puts two spaces before each line.
func Indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

// AsIs is the quoting function of a format that needs no quoting.
func AsIs(s string) string { return s }
