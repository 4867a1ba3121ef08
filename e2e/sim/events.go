package sim

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"
)

// backlogLimit is where a slow reader is disconnected, as Salt 3008 does.
const backlogLimit = 1 << 20

const bufferSize = 256 << 10

// document writes JSON, or an event. It is rendered only then, piece by piece, so neither a
// backlog of large returns nor one return that holds them all costs much memory.
type document func(out *bufio.Writer)

func plain(value any) document {
	text := marshal(value)
	return func(out *bufio.Writer) { _, _ = out.Write(text) }
}

// with gives a map that is not empty one more key.
func with(fields object, key string, value document) document {
	head := marshal(fields)
	return func(out *bufio.Writer) {
		fmt.Fprintf(out, "%s, %q: ", head[:len(head)-1], key)
		value(out)
		_ = out.WriteByte('}')
	}
}

type stream struct {
	backlog []document
	wake    chan struct{}
	cut     context.CancelFunc
}

func stampOf(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000000-07:00") }

// stamped gives an event's data with the present time. The caller holds s.mu.
func (s *Server) stamped(data object) object {
	data = maps.Clone(data)
	data["_stamp"] = stampOf(s.now())
	return data
}

func (s *Server) plainEvent(tag string, data object) document {
	return event(tag, plain(s.stamped(data)))
}

func event(tag string, data document) document {
	return func(out *bufio.Writer) {
		fmt.Fprintf(out, "tag: %s\ndata: {\"tag\": %s, \"data\": ", tag, marshal(tag))
		data(out)
		_, _ = out.WriteString("}\n\n")
	}
}

// fire sends a job's event, unless a fault strikes. The caller holds s.mu.
func (s *Server) fire(e document) {
	switch {
	case s.chance(s.opts.Faults.DropEvent):
	case s.chance(s.opts.Faults.CutStream):
		s.cutStreams()
	default:
		s.broadcast(e)
	}
}

func (s *Server) broadcast(e document) {
	for open := range s.streams {
		if open.backlog = append(open.backlog, e); len(open.backlog) > backlogLimit {
			s.disconnect(open)
		}
		select {
		case open.wake <- struct{}{}:
		default:
		}
	}
}

func (s *Server) cutStreams() {
	for open := range s.streams {
		s.disconnect(open)
	}
}

func (s *Server) disconnect(open *stream) {
	open.cut()
	delete(s.streams, open)
}

func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	ctx, cut := context.WithCancel(r.Context())
	open := &stream{wake: make(chan struct{}, 1), cut: cut}
	s.mu.Lock()
	s.streams[open] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.disconnect(open)
	}()

	w.Header().Set("Content-Type", "text/event-stream")
	out := bufio.NewWriterSize(streamWriter{ctx, w}, bufferSize)
	_, _ = out.WriteString("retry: 400\n")
	for {
		if out.Flush() != nil || ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		select {
		case <-open.wake:
		case <-ctx.Done():
		}
		s.mu.Lock()
		backlog := open.backlog
		open.backlog = nil
		s.mu.Unlock()
		for _, e := range backlog {
			e(out)
		}
	}
}

// streamWriter ends the request as soon as the stream is cut, which may be within an event.
type streamWriter struct {
	ctx context.Context
	w   http.ResponseWriter
}

func (s streamWriter) Write(data []byte) (int, error) {
	if _, err := s.w.Write(data); err != nil || http.NewResponseController(s.w).Flush() != nil || s.ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	return len(data), nil
}

// makeNoise fires small state returns of jobs that nobody here published.
func (s *Server) makeNoise(ctx context.Context) {
	small := templates(2, "")[passes]
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for began, sent := time.Now(), 0; ctx.Err() == nil; <-ticker.C {
		s.mu.Lock()
		for due := int(time.Since(began).Seconds() * float64(s.opts.Noise)); sent < due; sent++ {
			theirs := &job{jid: fmt.Sprintf("2020%016d", sent), low: lowstate{Fun: "state.apply"}, args: []byte("[]")}
			s.broadcast(small.returnEvent(theirs, "stranger", s.now()))
		}
		s.mu.Unlock()
	}
}
