package document

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextReaderAgreesWithTextWhereverAReadEnds(t *testing.T) {
	for file, want := range map[string]string{
		"a\r\nb\rc\n\r\r\n\n":               "a\nb\nc\n\n\n\n",
		"\ufeffa\r":                         "a\n",
		"\xff\xfea\x00\r\x00\n\x00\xe9\x00": "a\né",
		strings.Repeat("ab\r\n\r", 5000):    strings.Repeat("ab\n\n", 5000),
		"a\x00":                             "",
	} {
		whole, err := Text([]byte(file))
		if string(whole) != want || (err != nil) != (want == "") {
			t.Errorf("Text(%.40q) = %.40q, %v", file, whole, err)
		}
		read, err := io.ReadAll(TextReader(iotest.OneByteReader(strings.NewReader(file))))
		if (err != nil) != (want == "") || err == nil && string(read) != want {
			t.Errorf("TextReader(%.40q) = %.40q, %v", file, read, err)
		}
	}
}
