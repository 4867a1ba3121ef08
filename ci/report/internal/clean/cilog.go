package clean

import "strings"

var logMarkers = strings.NewReplacer(
	"section_start:", "section_start :", "section_end:", "section_end :", // GitLab
	"##[", "## [", "##vso[", "## vso[", // GitHub's older form and Azure, anywhere in a line
)

// EscapeLogMarkers breaks up the markers that a CI system obeys anywhere in a line.
func EscapeLogMarkers(text string) string { return logMarkers.Replace(text) }

// EscapeCILog keeps a CI system from reading a line of its log as a command.
func EscapeCILog(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	return EscapeLogMarkers(line)
}
