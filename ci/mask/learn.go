package mask

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// secretParts make a key secret wherever they stand in a word, as in PGPASSWORD.
	secretParts = []string{"password", "passwd", "passphrase", "secret", "credential", "apikey", "privatekey", "privkey", "accesskey", "webhook"}
	// secretWords do so only as a whole word: passed, bypass and author are harmless.
	secretWords = set("pass pwd pw psk pin auth authorization bearer cookie creds tokens jwt dbpass rootpw bindpw")
	// openKinds are the sorts of "key" and "pass" that are not secret.
	openKinds = set("public pub host primary foreign sort partition cache routing proxy fastcgi uwsgi grpc apt version")
	// aboutWords, last in a key, say that the value describes a secret, as in token_ttl.
	aboutWords = set("ttl file files path dir url uri endpoint name names id type kind method mode backend provider " +
		"policy length len size bits count days age timeout lifetime expiry expire expires expiration interval " +
		"enabled enable required user username owner host server port header version format algorithm")
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// isSecretKey reports whether a key's name says that everything beneath it is secret.
func isSecretKey(key string) bool {
	switch key {
	case "pid", "retcode", "stdout", "stderr", "old", "new", "diff", "mode", "user", "group":
		return false // nearly every key in a fleet's changes
	}
	if strings.Contains(key, "_|-") || strings.HasPrefix(key, "/") {
		return false // a state's key or a file's path
	}
	words := wordsOf(key)
	if n := len(words); n > 1 && aboutWords[words[n-1]] {
		pair := words[n-2] + " " + words[n-1]
		return pair == "secret id" || pair == "webhook url" // Vault's and Slack's are the secret itself
	}
	for i, word := range words {
		switch {
		case i > 0 && openKinds[words[i-1]] && (word == "key" || word == "keys" || word == "pass" || word == "pin"):
		case secretWords[word], strings.HasSuffix(word, "token"), i > 0 && (word == "key" || word == "keys"):
			return true
		case slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(word, part) }):
			return true
		}
	}
	return false
}

// wordsOf splits db_password, DB-PASSWORD2 and dbPassword alike.
func wordsOf(key string) []string {
	var spaced strings.Builder
	var previous rune
	for _, c := range key {
		if !unicode.IsLetter(c) || unicode.IsUpper(c) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(c) {
			spaced.WriteRune(unicode.ToLower(c))
		}
		previous = c
	}
	return strings.Fields(spaced.String())
}

// switches are settings, even under a secret-looking key. Hunting them would shred every report.
var switches = set("true false yes no on off none null 0 1 " + Masked)

// secretsIn appends the secrets in a decoded JSON value.
func secretsIn(found []string, value any, secret bool) []string {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			found = secretsIn(found, item, secret || isSecretKey(key))
		}
	case []any:
		for _, item := range v {
			found = secretsIn(found, item, secret)
		}
	case string:
		if secret && !switches[strings.ToLower(v)] {
			found = append(found, v)
		}
		found = secretsInText(found, v)
	case float64:
		found = secretsIn(found, strconv.FormatFloat(v, 'f', -1, 64), secret)
	case nil, bool:
	default:
		found = secretsIn(found, fmt.Sprint(v), secret)
	}
	return found
}

var (
	assignedName  = regexp.MustCompile(`([\w.-]+)["']?(?:[ \t]*=[ \t]*|:[ \t]+|["']:)|--([\w-]+)[ \t]+`)
	assignedValue = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(?:(?:Bearer|Basic) +)?([^\s"'$\[{-][^\s"']*))`)
)

// secretsInText finds what a command line or an inline document says is secret: PASSWORD=x,
// --token x, {"api_key": "x"} and the password of a URL.
func secretsInText(found []string, text string) []string {
	end := 0
	for _, at := range assignedName.FindAllStringSubmatchIndex(text, -1) {
		if at[0] < end || !isSecretKey(text[max(at[2], at[4]):max(at[3], at[5])]) {
			continue
		}
		if parts := assignedValue.FindStringSubmatch(text[at[1]:]); parts != nil {
			end = at[1] + len(parts[0])
			value := parts[1] + parts[2] + strings.TrimRight(parts[3], ",;}")
			if !switches[strings.ToLower(value)] {
				inQuery, _, _ := strings.Cut(parts[3], "&")
				found = append(found, value, inQuery)
			}
		}
	}
	for _, s := range urlCredentials(nil, text) {
		password := text[s.start:s.end]
		password = password[strings.IndexByte(password, ':')+1:]
		decoded, _ := url.PathUnescape(password)
		found = append(found, password, decoded)
	}
	return found
}
