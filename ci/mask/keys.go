package mask

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// secretParts make a key secret wherever they stand in a word, as in PGPASSWORD.
	secretParts = []string{"password", "passwd", "passphrase", "secret", "credential", "apikey", "privatekey", "privkey", "accesskey", "webhook"}
	// secretWords do so only as a whole word: passed, bypass and author are harmless.
	secretWords = wordSet("pass pwd pw psk pin auth authorization bearer cookie creds tokens jwt " +
		"dbpass rootpass adminpass storepass keypass requirepass rootpw adminpw bindpw authkey encryptionkey")
	// publicKinds are the sorts of "key" and "pass" that are not secret.
	publicKinds = wordSet("public pub host primary foreign sort partition cache routing proxy fastcgi uwsgi grpc apt recv version")
	// aboutWords, last in a key, say that the value describes a secret, as in token_ttl.
	aboutWords = wordSet("ttl file files path dir url uri endpoint name names id type kind method mode backend provider " +
		"policy length len size bits count days age timeout lifetime expiry expire expires expiration interval " +
		"enabled enable required user username owner host server port header version format algorithm")
	// secretPairs end with one of those words, and are the secret itself all the same.
	secretPairs = wordSet("secret_id webhook_url auth_header authorization_header bearer_header cookie_header")
	// keyKinds are the sorts of "key" that are always secret.
	keyKinds = wordSet("api secret access private priv auth license master encryption signing account")
	// actionWords, first in an option, make it a switch, as in --no-password and --ask-pass.
	actionWords = wordSet("no ask skip prompt with without use show reset generate enable disable allow require permit")
)

func wordSet(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// isSecretKey reports whether a key's name says that everything beneath it is secret.
func isSecretKey(key string) bool {
	if !hasSecretStem(key) {
		return false
	}
	if strings.Contains(key, "_|-") || strings.HasPrefix(key, "/") {
		return false // a state's key or a file's path
	}
	words := wordsOf(key)
	if n := len(words); n > 1 && aboutWords[words[n-1]] {
		pair := words[n-2] + "_" + words[n-1]
		return secretPairs[pair]
	}
	for i, word := range words {
		switch {
		case i > 0 && publicKinds[words[i-1]] && (word == "key" || word == "keys" || word == "pass" || word == "pin"):
		case secretWords[word], strings.HasSuffix(word, "token"), i > 0 && (word == "key" || word == "keys"):
			return true
		case slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(word, part) }):
			return true
		}
	}
	return false
}

// stems has the first three letters of every word that can make a key secret, at five bits a letter.
// "pw" is shorter, and hasSecretStem looks for it apart.
var stems = func() (table [1 << 15]bool) {
	for word := range wordSet("pas sec cre key web psk pin aut bea coo tok jwt") {
		table[int(word[0]&31)<<10|int(word[1]&31)<<5|int(word[2]&31)] = true
	}
	return table
}()

// hasSecretStem is a quick test that nearly every key and name fails, so that few have to be split into words.
func hasSecretStem(key string) bool {
	const pw = ('p'&31)<<5 | 'w'&31
	last := 0
	for i := range len(key) {
		last = (last<<5 | int(key[i]&31)) & (1<<15 - 1) // five bits tell letters apart, in either case
		if stems[last] || last&(1<<10-1) == pw {
			return true
		}
	}
	return false
}

// namesTheSecret tells db_password and api_key, whose values are secrets, from names that only
// mention one, such as password_encryption, PasswordAuthentication and gpg_key.
func namesTheSecret(key string) bool {
	words := wordsOf(key)
	n := len(words)
	last := words[n-1]
	switch {
	case n > 1 && actionWords[words[0]]:
		return false
	case n > 1 && (secretPairs[words[n-2]+"_"+last] || last == "key" && keyKinds[words[n-2]]):
		return true
	}
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(last, ending) })
}

var secretEndings = strings.Fields("password passwd passphrase pass pwd pw psk secret token jwt apikey privatekey privkey accesskey secretkey " +
	"authkey encryptionkey authorization")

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
