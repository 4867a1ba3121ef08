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
		rest := line{in: r.in, piece: body, more: err != nil}
		var raw []byte
		var tooBig bool
		if keep {
			raw, tooBig = r.data(EventOf(tag), &rest)
		}
		for rest.more {
			rest.advance()
		}
		if rest.err != nil {
			return Event{}, rest.err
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

// line is the rest of a line that has begun.
type line struct {
	in    *bufio.Reader
	piece []byte
	more  bool // the line goes on after piece
	err   error
}

// advance reports whether there was another piece.
func (l *line) advance() bool {
	if !l.more {
		return false
	}
	piece, err := l.in.ReadSlice('\n')
	if l.piece, l.more = piece, errors.Is(err, bufio.ErrBufferFull); !l.more {
		l.err = err
	}
	return true
}

func (l *line) Read(p []byte) (int, error) {
	if len(l.piece) == 0 && !l.advance() {
		return 0, io.EOF
	}
	n := copy(p, l.piece)
	l.piece = l.piece[n:]
	return n, nil
}

// data reads an event's data from its line.
func (r *Reader) data(event Event, l *line) (raw []byte, tooBig bool) {
	if event.Kind == RunReturn && l.more {
		return r.runnerReturn(event.JID, l)
	}
	for len(raw)+len(l.piece) <= r.limit {
		if raw = append(raw, l.piece...); !l.advance() {
			return raw, false
		}
	}
	return nil, true
}

// runnerReturn reads a runner's long return, which is abridged if it is an orchestration's.
func (r *Reader) runnerReturn(jid string, l *line) (raw []byte, tooBig bool) {
	limit := r.limit
	// Each look at the job cache also passes here, with the whole job. Should it be a run's own work,
	// that can be read from the job cache.
	if bytes.Contains(l.piece[:min(len(l.piece), 512)], []byte(`"runner.jobs.list_job"`)) {
		limit = min(limit, wholeLimit)
	}
	c := newCopier(l, limit)
	c.member("data", func() { c.runnerData(jid) })
	raw, err := c.end()
	return raw, errors.Is(err, errTooBig)
}
