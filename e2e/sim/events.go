package sim

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"
)

// backlogLimit is where a slow reader is disconnected, as Salt 3008 does.
const backlogLimit = 1 << 20

// event appends itself to a stream's output. It is rendered only then, so a
// backlog of large returns costs almost no memory.
type event func(out []byte) []byte

type stream struct {
	backlog []event
	wake    chan struct{}
	cut     context.CancelFunc
}

func plainEvent(tag string, data object) event {
	data = maps.Clone(data)
	data["_stamp"] = time.Now().UTC().Format("2006-01-02T15:04:05.000000-07:00")
	frame := fmt.Appendf(nil, "tag: %s\ndata: {\"data\": %s, \"tag\": %s}\n\n", tag, marshal(data), marshal(tag))
	return func(out []byte) []byte { return append(out, frame...) }
}

// fire sends a job's event, unless a fault strikes. The caller holds s.mu.
func (s *Server) fire(e event) {
	switch {
	case s.chance(s.opts.Faults.DropEvent):
	case s.chance(s.opts.Faults.CutStream):
		s.cutStreams()
	default:
		s.broadcast(e)
	}
}

func (s *Server) broadcast(e event) {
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
	out := []byte("retry: 400\n")
	send := func() {
		if _, err := w.Write(out); err != nil || http.NewResponseController(w).Flush() != nil || ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		out = out[:0]
	}
	for {
		send()
		select {
		case <-open.wake:
		case <-ctx.Done():
		}
		s.mu.Lock()
		backlog := open.backlog
		open.backlog = nil
		s.mu.Unlock()
		for _, e := range backlog {
			if out = e(out); len(out) >= 256<<10 {
				send()
			}
		}
	}
}

// makeNoise fires small state returns of jobs that nobody here published.
func (s *Server) makeNoise(ctx context.Context) {
	small := templates(2, 0)[passes].event
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for began, sent := time.Now(), 0; ctx.Err() == nil; <-ticker.C {
		s.mu.Lock()
		for due := int(time.Since(began).Seconds() * float64(s.opts.Noise)); sent < due; sent++ {
			theirs := &job{jid: fmt.Sprintf("2020%016d", sent), args: []byte("[]")}
			s.broadcast(func(out []byte) []byte {
				out = fmt.Appendf(out, "tag: salt/job/%s/ret/stranger\ndata: ", theirs.jid)
				return append(small.render(out, theirs, "stranger"), "\n\n"...)
			})
		}
		s.mu.Unlock()
	}
}
