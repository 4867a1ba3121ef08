// Package templates holds the files from which pages and messages are rendered.
package templates

import "embed"

// Pages holds the web pages' templates, with their one style sheet and one script.
//
//go:embed pages
var Pages embed.FS
