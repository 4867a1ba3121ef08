package mask

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

func allForms(secrets []string) (forms []string) {
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		forms = append(forms, formsOf(secret)...)
	}
	return forms
}

// formsOf gives the spellings in which a secret turns up in Salt's output.
func formsOf(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < headLength {
		return []string{trimmed}
	}
	forms := append(escaped(trimmed), encoded(trimmed)...)
	// echo adds a line end before base64 sees the secret.
	forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(trimmed+"\n")))
	if strings.ContainsAny(trimmed, "\r\n") {
		// Diffs and indented output break a secret up by line.
		for _, line := range strings.FieldsFunc(trimmed, func(c rune) bool { return c == '\n' || c == '\r' }) {
			if line = strings.TrimSpace(line); len(line) >= headLength && strings.ContainsFunc(line, isWordCharacter) {
				forms = append(forms, escaped(line)...)
			}
		}
	}
	return forms
}

// escaped gives text as it is, and as JSON, Python's repr and a shell quote it.
func escaped(text string) []string {
	jsonEscape := func(c rune) (escape string) {
		for _, unit := range utf16.Encode([]rune{c}) {
			escape += fmt.Sprintf(`\u%04x`, unit)
		}
		return escape
	}
	byteEscape := func(c rune) (escape string) {
		for _, b := range []byte(string(c)) {
			escape += fmt.Sprintf(`\x%02x`, b)
		}
		return escape
	}
	forms := []string{text, strings.ReplaceAll(text, "'", `'"'"'`), strings.ReplaceAll(text, "'", `'\''`)}
	for _, ascii := range []bool{false, true} {
		forms = append(forms,
			backslashed(text, '"', ascii, jsonEscape),
			backslashed(text, '\'', ascii, byteEscape),
			backslashed(text, '"', ascii, byteEscape))
	}
	return forms
}

func backslashed(text string, quote rune, ascii bool, escape func(rune) string) string {
	var out strings.Builder
	for _, c := range text {
		switch i := strings.IndexRune("\n\r\t", c); {
		case i >= 0:
			out.WriteString(`\` + "nrt"[i:i+1])
		case c == quote || c == '\\':
			out.WriteString(`\` + string(c))
		case c < ' ' || ascii && c > '~':
			out.WriteString(escape(c))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

// encoded gives text in URL encoding and in base64.
func encoded(text string) []string {
	query := url.QueryEscape(text)
	percent := strings.ReplaceAll(query, "+", "%20")
	forms := []string{query, percent, strings.ReplaceAll(percent, "%2F", "/"), url.PathEscape(text)}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(text)))
		// Inside a longer value, such as user:password, the secret can start at any of three offsets.
		// Only the characters that depend on it alone are known.
		for offset := range 3 {
			whole := encoding.EncodeToString(append(make([]byte, offset), text...))
			if own := whole[(offset*8+5)/6 : (offset+len(text))*8/6]; len(own) >= 6 {
				forms = append(forms, own)
			}
		}
	}
	return forms
}

func isWordCharacter(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
