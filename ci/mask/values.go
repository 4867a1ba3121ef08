package mask

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"unicode"
)

// switches are settings, even under a secret-looking key. Masking every "true" or "1" would make a report unreadable.
var switches = wordSet("true false yes no on off none null 0 1 " + Masked)

// ordinaryWords follow a secret-looking name in settings and in messages, and say what went wrong there.
var ordinaryWords = wordSet("nil required optional enabled disabled auto default always never prompt ask stdin basic digest bearer " +
	"md5 trust peer ident ldap pam files compat changed unchanged updated present absent set unset empty missing " +
	"invalid expired denied failed ok redacted hidden option flag argument is was or and to not must requires")

var (
	// placeholder stands where a secret will be or was: a variable, a template, a usage line, stars.
	placeholder = regexp.MustCompile(`^(?:\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)$|\$[({]|` + "`" + `|\{[{%]|\{\w*\}$|%(?:\(\w+\))?s$|%\w+%$|<[\w -]+>$|XXX-REDACTED-XXX$|[^\pL\pN]*$)`)
	// location is where a secret is kept. Base64 can begin with a slash too, but not with a lower-case folder.
	location  = regexp.MustCompile(`^(?:(?:~|\.\.?|file://)?/[a-z._-]+(?:/[\w.@*-]*)*|salt://.*|[A-Z]:\\.*)$`)
	plainWord = regexp.MustCompile(`^(?:\p{Lu}?\p{Ll}+|\p{Lu}+)[.:!?]*$`)
)

// isValue reports whether text can be a secret itself.
func isValue(text string) bool {
	return !switches[strings.ToLower(text)] && !placeholder.MatchString(text)
}

// isOrdinary reports whether a value is more likely a setting, a count, a path or a message's next word.
func isOrdinary(value string) bool {
	isCount := len(value) < headLength && strings.Trim(value, "0123456789") == ""
	return isCount || ordinaryWords[strings.ToLower(strings.TrimRight(value, ".:"))] || location.MatchString(value)
}

func isNoWord(value string) bool { return !plainWord.MatchString(value) }

// isGenerated reports whether a value has a stretch that keeps changing between digits and letters,
// or from lower to upper case. Names such as id_ed25519 and scram-sha-256 have none.
func isGenerated(value string) bool {
	for stretch := range strings.FieldsFuncSeq(value, func(c rune) bool { return !isWordCharacter(c) }) {
		changes, previous := 0, rune(stretch[0])
		for _, c := range stretch {
			if unicode.IsDigit(c) != unicode.IsDigit(previous) || unicode.IsUpper(c) && unicode.IsLower(previous) {
				changes++
			}
			previous = c
		}
		if changes >= 3 && len(stretch) >= 6 {
			return true
		}
	}
	return false
}

func isGeneratedWithDigit(value string) bool {
	return isGenerated(value) && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsUpper)
}

// isBasicCredentials reports whether a value is user:password in base64.
func isBasicCredentials(value string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	return err == nil && bytes.Contains(decoded, []byte(":")) && isNoWord(value)
}
