package pages

import (
	"crypto/sha256"
	"encoding/base64"
)

// ContentSecurityPolicy is the header for every page. It allows the pages' own style sheet and
// scripts, by hash, and nothing from elsewhere.
func ContentSecurityPolicy() string {
	return filePolicy() + " " + hashOf(asset("redraw.js")) + " " + hashOf(asset("live.js")) + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
}

// filePolicy ends in its scripts, to which a served page adds its own.
func filePolicy() string {
	return "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashOf(asset("style.css")) + "; script-src " + hashOf(asset("find.js"))
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
