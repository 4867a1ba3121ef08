package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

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
			// Of "Bearer x", the x alone turns up too.
			found = append(found, v, v[len(credentialKind.FindString(v)):])
		}
		found = secretsInText(found, v, isSecretInRequest)
	case float64:
		found = secretsIn(found, strconv.FormatFloat(v, 'f', -1, 64), secret)
	case nil, bool:
	default:
		found = secretsIn(found, fmt.Sprint(v), secret)
	}
	return found
}

// unescape gives a value as the command receives it.
var unescape = strings.NewReplacer(`'"'"'`, `'`, `'\''`, `'`, `\"`, `"`, `\'`, `'`, `\\`, `\`, `\ `, ` `, `\$`, `$`)

// secretsInText finds what a command line or an inline document says is secret: PASSWORD=x,
// --token x, {"api_key": "x"}, a header, a token and the password of a URL.
func secretsInText(found []string, text string, isSecret func(namedValue, string) bool) []string {
	cued := cuesIn(text)
	if !cued.has(cueSeparator | cueDash | cueQuote) {
		return found // a token alone is found again by its shape
	}
	for _, s := range shapedSecrets(namedSecrets(nil, text, isSecret), text, cued&^cueLongWord) {
		found = append(found, s.in(text), unescape.Replace(s.in(text)))
	}
	for _, s := range urlCredentials(nil, text) {
		password := text[s.start:s.end]
		password = password[strings.IndexByte(password, ':')+1:]
		decoded, _ := url.PathUnescape(password)
		found = append(found, password, decoded)
	}
	return found
}

// secretsInCommands finds the secrets in a state's or a step's id and name, since the command may print them
// without their names. A short or plain word, such as the password "postgres", is hidden only after its name.
func secretsInCommands(found []string, id, name string) []string {
	for _, secret := range secretsInText(secretsInText(nil, id, isSecretInOutput), name, isSecretInOutput) {
		if isValue(secret) && isLearnable(secret) {
			found = append(found, secret)
		}
	}
	return found
}

// isLearnable reports whether a secret is distinct enough to be looked for without its name.
func isLearnable(text string) bool { return len(text) >= 12 || len(text) >= 6 && isNoWord(text) }

// secretsInStateKeys does the same for state results inside a return or a state's changes, whose
// keys hold their ids and names.
func secretsInStateKeys(found []string, raw json.RawMessage) []string {
	if !bytes.Contains(raw, []byte("_|-")) {
		return found
	}
	for text, i := string(raw), 0; i < len(text); i++ {
		if text[i] == '"' {
			key, end := stringAt(text, i)
			if isKeyEnd(text, end) && strings.Contains(key, "_|-") {
				found = secretsInCommands(found, key, "")
			}
			i = end - 1
		}
	}
	return found
}
