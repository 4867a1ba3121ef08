package document

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text turns a file into UTF-8 with LF line ends. It knows UTF-16 by its byte order mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(toText(), data)
	if err != nil {
		return nil, errNotText
	}
	return text, nil
}

// TextReader is Text for a file that is too large to hold.
func TextReader(file io.Reader) io.Reader { return transform.NewReader(file, toText()) }

func toText() transform.Transformer {
	return transform.Chain(unicode.BOMOverride(transform.Nop), &lineEnds{})
}

var errNotText = errors.New("this is not text, or is UTF-16 without a byte order mark; save it as UTF-8")

// lineEnds turns CRLF and CR into LF, and refuses NUL.
type lineEnds struct{ afterCR bool }

func (l *lineEnds) Reset() { l.afterCR = false }

func (l *lineEnds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	if len(src) > len(dst) {
		src, err = src[:len(dst)], transform.ErrShortDst
	}
	if bytes.IndexByte(src, 0) >= 0 {
		return 0, 0, errNotText
	}
	for rest := src; len(rest) > 0; {
		if l.afterCR {
			rest = bytes.TrimPrefix(rest, []byte("\n"))
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte("\r"))
		if written += copy(dst[written:], line); l.afterCR {
			dst[written] = '\n'
			written++
		}
	}
	return written, len(src), err
}
