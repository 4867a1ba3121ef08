package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// MaxEvent is the size of the largest event that is read.
const MaxEvent = 64 << 20

// Reader reads salt-api's stream of server-sent events: a "tag:" line, then one "data:" line.
type Reader struct {
	in    *bufio.Reader
	limit int
}

// NewReader reads events from in.
func NewReader(in io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, 256<<10), limit: MaxEvent}
}

// Next gives the next event that wanted accepts, having seen its tag alone, or that may be a stop.
// The data of the others is not kept, however large it is.
func (r *Reader) Next(wanted func(Event) bool) (Event, error) {
	tag := ""
	for {
		start, err := r.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return Event{}, err
		}
		body, isData := bytes.CutPrefix(start, []byte("data:"))
		if name, isTag := bytes.CutPrefix(start, []byte("tag:")); isTag {
			tag = string(bytes.TrimSpace(name))
		}
		keep := isData && (tag == "" || wanted(EventOf(tag)) || mayBeStop(body))
		raw, tooBig, err := r.restOfLine(body, err != nil, keep)
		if err != nil {
			return Event{}, err
		}
		if keep && tag == "" { // a proxy that knows only the standard fields drops the tag line
			tag = gjson.GetBytes(raw, "tag").String()
			keep = wanted(EventOf(tag)) || mayBeStop(raw)
		}
		if keep {
			event := NewEvent(tag, raw)
			event.TooBig = tooBig
			return event, nil
		}
		if isData {
			tag = ""
		}
	}
}

func (r *Reader) restOfLine(piece []byte, more, keep bool) (line []byte, tooBig bool, err error) {
	for {
		if keep && len(line)+len(piece) > r.limit {
			line, keep, tooBig = nil, false, true
		}
		if keep {
			line = append(line, piece...)
		}
		if !more {
			return line, tooBig, nil
		}
		piece, err = r.in.ReadSlice('\n')
		if more = errors.Is(err, bufio.ErrBufferFull); err != nil && !more {
			return nil, false, err
		}
	}
}
