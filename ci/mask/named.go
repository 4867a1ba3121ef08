package mask

import (
	"regexp"
	"strings"
	"unicode"
)

// syntax is how a text ties a value to a name.
type syntax int

const (
	assignment syntax = iota // NAME=value
	option                   // --name value
	setting                  // name = value
	label                    // name: value, which is also how messages are written
)

// namedValue is a value that stands after a secret-looking name.
type namedValue struct {
	span
	name       string
	syntax     syntax
	quoted     bool
	afterKind  bool // it follows Bearer, Basic or the like
	beginsLine bool // the name is the first word of its line
}

// maxExamined is the longest value that is examined. A longer one is a secret, so that no text is read over and over.
const maxExamined = 256

// namedSecrets appends the values after secret-looking names that isSecret accepts.
func namedSecrets(spans []span, text string, isSecret func(n namedValue, text string) bool) []span {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c != '=' && c != ':' && c != '-' {
			continue
		}
		n, ok := nameAt(text, i)
		if !ok || !n.readValue(text) || n.end-n.start <= maxExamined && !isSecret(n, text) {
			continue
		}
		spans = append(spans, n.wholeValue(text))
		i = spans[len(spans)-1].end - 1
	}
	return spans
}

func isNameByte(c byte) bool { return wordMask[c] != 0 || c == '.' }

var (
	// Quotes may be escaped, as in JSON inside a command. Python shows a command as ['--name', 'value'].
	optionGap    = regexp.MustCompile(`^(?:[ \t]+(?:\\\n[ \t]*)?|['"], *)`)
	separatorGap = regexp.MustCompile(`^(?:=>|:=|[=:])[ \t]*`)
)

// nameAt reads the name of the option that begins at i, or before the separator there.
// It sets n.start to where the value would begin.
func nameAt(text string, i int) (n namedValue, ok bool) {
	if text[i] == '-' {
		return optionNameAt(text, i)
	}
	return nameBeforeSeparator(text, i)
}

func optionNameAt(text string, i int) (n namedValue, ok bool) {
	if i > 0 && (isNameByte(text[i-1]) || text[i-1] == '|') {
		return n, false
	}
	end := i
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	if n.name = strings.TrimLeft(text[i:end], "-"); !isSecretKey(n.name) {
		return n, false
	}
	n.syntax, n.start = option, end+len(optionGap.FindString(text[end:]))
	return n, n.start > end && !beginsOption(text[n.start:])
}

// beginsOption tells the next option from a generated secret that begins with one dash.
func beginsOption(text string) bool {
	return strings.HasPrefix(text, "--") || strings.HasPrefix(text, "-") && !beginsGenerated(text)
}

func nameBeforeSeparator(text string, i int) (n namedValue, ok bool) {
	end := i
	for end > 0 && strings.IndexByte(" \t'\"\\]", text[end-1]) >= 0 {
		end--
	}
	start := end
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	if start > 0 && start < end && text[start-1] == '\\' && strings.IndexByte("nt", text[start]) >= 0 {
		start++ // an escaped line end or tab
	}
	if n.name = text[start:end]; !isSecretKey(n.name) {
		return n, false
	}
	gap, before := separatorGap.FindString(text[i:]), strings.TrimRight(text[:start], " \t-")
	n.start, n.beginsLine = i+len(gap), before == "" || strings.HasSuffix(before, "\n")
	switch {
	case text[i] == ':':
		n.syntax = label
		lead := text[max(0, start-2):start]
		if len(gap) > 1 || end < i || isHeader(n.name) {
			return n, !strings.HasSuffix(lead, "/") // a path
		}
		// --password:x and /password:x, but not a part of a path, of an ARN or of a pillar key.
		isPart := lead != " /" && strings.TrimRight(lead, "/:") != lead
		return n, !isPart && namesTheSecret(n.name) && beginsGenerated(text[n.start:])
	case end == i && gap == "=":
		return n, !strings.HasPrefix(text[i:], "== ")
	case end == i && gap != "=>" && n.name == strings.ToUpper(n.name):
		return n, false // after "NAME= " comes the command that gets the empty variable
	}
	n.syntax = setting
	return n, !strings.HasPrefix(text[i:], "==")
}

// beginsGenerated reports whether the unquoted value that a text begins with looks generated.
func beginsGenerated(text string) bool {
	return isGenerated(bareValue(text[:min(len(text), maxExamined)]))
}

func isHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "x-") || strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "-token") ||
		strings.HasSuffix(name, "api-key") || name == "apikey" || isCookie(name)
}

func isCookie(name string) bool {
	return strings.EqualFold(name, "cookie") || strings.EqualFold(name, "set-cookie")
}

var (
	credentialKind = regexp.MustCompile(`^(?i:Bearer|Basic|Token|ApiKey|Negotiate|NTLM|OAuth|Digest|SSWS|Splunk|AWS4-HMAC-SHA256) +`)
	// A quote that is never closed was cut off. '"'"' and '\'' are a shell's ways to put ' between single quotes.
	quotedValue = regexp.MustCompile(`^[bu]?(?:'((?:'"'"'|'\\''|\\'\w|[^'\n])*)|"((?:\\.|[^"\\\n])*)|\\['"]((?:[^\\\n]|\\[^'"\n])*))`)
	listOrMap   = regexp.MustCompile(`^[\[{]+(?:["'\s]|\d+[,\]])`)
	// nextField ends a value in a query, a connection string or a state's key.
	nextField = regexp.MustCompile(`^(?:[;&,][\w. -]{1,40}=[^=\s]|_\|-|&&|\\n)`)
)

// readValue narrows n to the value that begins at n.start, without its quotes.
func (n *namedValue) readValue(text string) bool {
	if at := quotedValue.FindStringSubmatchIndex(text[n.start:]); at != nil {
		inside := lastGroup(at)
		n.span, n.quoted = span{n.start + inside.start, n.start + inside.end}, true
		if strings.HasPrefix(n.in(text), " ") {
			return false // the quote closes a text that ends with the name, as in grep 'password=' file
		}
	}
	// Elsewhere, "token" or "basic" may be the value itself.
	if kind := credentialKind.FindString(text[n.start:]); kind != "" && (n.quoted || isHeader(n.name) || strings.HasPrefix(kind, "B")) {
		n.start, n.afterKind = n.start+len(kind), true
	}
	if !n.quoted {
		if n.syntax == label && listOrMap.MatchString(text[n.start:]) {
			return false
		}
		n.end = n.start + len(bareValue(text[n.start:]))
		// The first word may be a scheme that credentialKind does not list.
		if rest, spaced := strings.CutPrefix(text[n.end:], " "); spaced && n.syntax == label && !n.afterKind &&
			strings.HasSuffix(strings.ToLower(n.name), "authorization") && beginsGenerated(rest) {
			n.end += 1 + len(bareValue(rest))
		}
	}
	return n.end > n.start
}

// bareValue gives the unquoted value that a text begins with.
func bareValue(text string) string {
	end := 0
	for ; end < len(text) && text[end] > ' '; end++ {
		c := text[end]
		isDelimiter := (c == '"' || c == '\'') && (end == 0 || end+1 == len(text) || !isAlphanumeric(text[end+1]) || strings.IndexByte(",:[{", text[end-1]) >= 0)
		if isDelimiter || strings.IndexByte(`;&,_\`, c) >= 0 && nextField.MatchString(text[end:min(end+48, len(text))]) {
			break
		}
		if strings.HasPrefix(text[end:], `\ `) {
			end++
		}
	}
	value := strings.TrimRight(text[:end], `,;\`)
	if !strings.ContainsAny(value, "({") {
		value = strings.TrimRight(value, ",;)}")
	}
	return value
}

// wholeValue gives all that is to be hidden, which for some values goes beyond their first word.
func (n namedValue) wholeValue(text string) span {
	hasFields := n.syntax == label && (isCookie(n.name) || n.afterKind && strings.Contains(strings.TrimRight(n.in(text), "="), "="))
	if n.quoted || !hasFields && !n.takesLine(text) {
		return n.span
	}
	rest := restOfLine
	if !n.beginsLine {
		rest = restOfArgument
	}
	return span{n.start, n.end + len(rest.FindString(text[n.end:]))}
}

// Both stop before a comment.
var (
	restOfLine     = regexp.MustCompile(`^(?:\S|[ \t]+[^\s#])*`)
	restOfArgument = regexp.MustCompile(`^(?:[^\s"']|[ \t]+[^\s#"'])*`)
)

// takesLine reports whether it is a line of a configuration file, where a value with spaces needs no quotes.
func (n namedValue) takesLine(text string) bool {
	mayHaveSpaces := strings.HasSuffix(n.name, "password") || strings.HasSuffix(n.name, "passphrase")
	// A capital begins a message about a state, as in "set_password: Command failed".
	isMessage := strings.Contains(n.name, ".") || n.name != "password" && unicode.IsUpper(rune(text[n.start])) && !isNoWord(n.in(text))
	return n.beginsLine && (n.syntax == setting || n.syntax == label && mayHaveSpaces && !isMessage)
}

// isSecretInRequest takes nearly any value for a secret, since the caller chose its name.
func isSecretInRequest(n namedValue, text string) bool {
	value := n.in(text)
	return isValue(value) && (n.quoted || !strings.ContainsAny(value[:1], "[{") || isSecretInOutput(n, text))
}

var codeExpression = regexp.MustCompile(`^[A-Za-z_][\w.]*[(\[]`)

// isSecretInOutput needs more signs than isSecretInRequest, since Salt's output is full of settings and messages about secrets.
func isSecretInOutput(n namedValue, text string) bool {
	value := n.in(text)
	switch {
	case !isValue(value) || isOrdinary(value) || n.syntax == setting && !n.quoted && codeExpression.MatchString(value):
		return false
	case n.syntax == label && !n.quoted && (n.name == "PASS" || n.name == "pass" && !n.beginsLine || strings.HasSuffix(value, ":")):
		return false // a test's result, "did not pass: web1", or the next label
	case n.afterKind:
		return isHeader(n.name) || isNoWord(value)
	case isCookie(n.name) && strings.Contains(value, "="), isGenerated(value):
		return true
	case !namesTheSecret(n.name):
		return n.syntax == assignment && n.name == strings.ToUpper(n.name) // an environment variable
	case n.syntax != label || n.quoted:
		return true
	}
	// Only a message goes on after a plain word, as in "token: signature is wrong".
	isLast := n.end == len(text) || strings.IndexByte("\r\n\"'", text[n.end]) >= 0
	if !isLast && strings.Contains(n.name, ".") {
		return false // an SLS and a state, as in "vault.token: renew-it (cmd.run) failed"
	}
	return isNoWord(value) || n.takesLine(text) || isLast && (n.beginsLine || isHeader(n.name) || strings.HasSuffix(strings.ToLower(n.name), "password"))
}
