package wire

import "golang.org/x/text/transform"

const longestNonFinite = len("-Infinity")

// nonFiniteQuoter turns the bare NaN and Infinity that Python writes into strings.
type nonFiniteQuoter struct{ inString, escaped bool }

func (q *nonFiniteQuoter) Reset() { *q = nonFiniteQuoter{} }

func (q *nonFiniteQuoter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		if len(dst)-written < longestNonFinite+len(`""`) {
			return written, read, transform.ErrShortDst
		}
		switch c := src[read]; {
		case q.escaped:
			q.escaped = false
		case q.inString:
			q.inString, q.escaped = c != '"', c == '\\'
		case c == '"':
			q.inString = true
		case c == 'N' || c == 'I' || c == '-':
			if !atEOF && len(src)-read < longestNonFinite {
				return written, read, transform.ErrShortSrc
			}
			if word := nonFinite(src[read:]); word != "" {
				written += copy(dst[written:], `"`+word+`"`)
				read += len(word) - 1
				continue
			}
		}
		dst[written] = src[read]
		written++
	}
	return written, read, nil
}

func nonFinite(data []byte) string {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if len(data) >= len(word) && string(data[:len(word)]) == word {
			return word
		}
	}
	return ""
}
