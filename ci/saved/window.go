package saved

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

var (
	// logLine is a line of Salt's own log, which can land anywhere, even inside a document.
	logLine = regexp.MustCompile(`^(# )?(\d{4}-\d\d-\d\d [\d:,.]+ \[[^\]]*\]\s*)?\[(GARBAGE|TRACE|DEBUG|PROFILE|INFO|WARNING|ERROR|CRITICAL) *\]`)
	// notAnswered is all that batch mode says of a dead minion. It exits 0.
	notAnswered = regexp.MustCompile(`^Minion '?(.+?)'? (did not respond\. No job will be sent|failed to respond to job sent)`)
)

// ErrTooLarge is in the error for output of which too much would have to be held at once.
var ErrTooLarge = errors.New("over the limit")

// window holds the next whole lines of the output, without Salt's log lines and notices.
type window struct {
	file   *bufio.Reader
	limit  int
	text   []byte
	ended  bool     // text is all that is left
	silent []string // the minions that the notices so far name
}

// fill reads until the window has size bytes, or the output ends.
func (w *window) fill(size int) error {
	for start := len(w.text); !w.ended && start < size; {
		piece, err := w.file.ReadSlice('\n')
		w.add(piece)
		switch w.ended = errors.Is(err, io.EOF); {
		case len(w.text)-start > w.limit+1: // its line end aside
			return ErrTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && !w.ended:
			return err
		default:
			w.dropLog(start)
			start = len(w.text)
		}
	}
	return nil
}

// add grows the window in a few large steps, of which the last is a little over the limit. The copies
// that append leaves behind would take several times the memory; space that is never written takes none.
func (w *window) add(piece []byte) {
	if need := len(w.text) + len(piece); need > cap(w.text) {
		size := max(need, w.limit) + w.limit/8
		for size/8 >= need {
			size /= 8
		}
		w.text = append(make([]byte, 0, size), w.text...)
	}
	w.text = append(w.text, piece...)
}

// dropLog blanks the last line if it is a log line or a notice, so that the others keep their numbers.
func (w *window) dropLog(start int) {
	if bytes.IndexByte(w.text[start:], ansi.ESC) >= 0 {
		w.text = append(w.text[:start], ansi.Strip(string(w.text[start:]))...)
	}
	line := w.text[start:]
	if len(line) == 0 || line[0] == ' ' {
		return
	}
	found := notAnswered.FindStringSubmatch(plainSpaces(opening(line)))
	if found != nil {
		w.silent = append(w.silent, found[1])
	}
	if found != nil || logLine.Match(line) {
		w.text = append(w.text[:start], '\n')
	}
}

// plainSpaces undoes what copying from a web page does to a line, which must not hide what Salt said there.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// take removes the first piece, which is valid until the next call. measure gives the piece's length,
// or all of the text if its end is not in there.
func (w *window) take(measure func([]byte) int) ([]byte, error) {
	for {
		length := measure(w.text)
		if length > w.limit {
			return nil, ErrTooLarge
		}
		if length < len(w.text) || w.ended {
			piece := w.text[:length]
			w.text = w.text[length:]
			return piece, nil
		}
		if err := w.fill(length + min(length, w.limit-length) + 1); err != nil {
			return nil, err
		}
	}
}
