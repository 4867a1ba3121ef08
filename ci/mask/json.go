package mask

import (
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// json masks the keys, strings and numbers of a JSON value, and returns raw itself if nothing changes.
// It steps from scalar to scalar without decoding: a large fleet has millions of these values.
func (m *Masker) json(raw json.RawMessage) json.RawMessage {
	if len(raw) <= len("{}") {
		return raw
	}
	var (
		text        = string(raw)
		out         []byte
		copied      int
		depth       int
		cover       string // what stands for every value beneath the key at coverDepth
		coverDepth  int
		replaceWith = func(start, end int, value string) {
			out, _ = jsontext.AppendQuote(append(out, text[copied:start]...), value) // broken UTF-8 becomes U+FFFD
			copied = end
		}
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth < coverDepth {
				cover = ""
			}
		case c == '"':
			value, end := stringAt(text, i)
			masked := m.output(value, maxValue)
			if isKeyEnd(text, end) {
				if cover == "" || depth <= coverDepth {
					cover, coverDepth = m.coverFor(value), depth
				}
			} else if cover == Masked && value != "" || cover == diffHidden && !diffNote.MatchString(value) {
				masked = cover
			}
			if masked != value {
				replaceWith(i, end, masked)
			}
			i = end - 1
		case c == '-' || '0' <= c && c <= '9':
			end := i + 1
			for end < len(text) && strings.IndexByte("0123456789.eE+-", text[end]) >= 0 {
				end++
			}
			if cover == Masked || m.isSecretNumber(text[i:end]) {
				replaceWith(i, end, Masked)
			}
			i = end - 1
		}
	}
	if out == nil {
		return raw
	}
	return append(out, text[copied:]...)
}

// coverFor gives what replaces every value beneath a key, or "" if they are masked one by one.
func (m *Masker) coverFor(key string) string {
	switch {
	case key == "diff" && !m.showDiffs:
		return diffHidden
	case isSecretKey(key):
		return Masked
	}
	return ""
}

// isSecretNumber spares short numbers, so that an exit code stays a number whatever the secrets are.
func (m *Masker) isSecretNumber(number string) bool {
	return len(number) >= headLength && m.mask(number, 0) == Masked
}

// stringAt reads the JSON string that opens at start, and gives the position after it.
func stringAt(text string, start int) (value string, end int) {
	escapes := false
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escapes = true
			i++
		case '"':
			if !escapes {
				return text[start+1 : i], i + 1
			}
			unquoted, _ := jsontext.AppendUnquote(nil, text[start:i+1]) // a lone surrogate becomes U+FFFD
			return string(unquoted), i + 1
		}
	}
	return text[start+1:], len(text)
}

// isKeyEnd reports whether the string that ends at end is an object's key.
func isKeyEnd(text string, end int) bool {
	for end < len(text) && text[end] <= ' ' {
		end++
	}
	return end < len(text) && text[end] == ':'
}
