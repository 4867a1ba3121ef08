package api

import (
	"context"
	"io"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

// view is all that the body of an answer about a run depends on. Requests for one view share a body.
type view struct {
	id, file, minion, baseURL string
	finished                  bool
}

func (s *Server) viewOf(c echo.Context, f format, status ci.Status) view {
	return view{runID(c), f.file, c.QueryParam("minion"), s.baseURL(c), status.Finished()}
}

func (s *Server) render(ctx context.Context, w io.Writer, f format, v view, run ci.Run) error {
	return f.render(w, s.withLinks(v.baseURL, run), s.store.Results(ctx, v.id, v.minion))
}

// sendRun answers with the request's run, which the caller has at hand.
func (s *Server) sendRun(c echo.Context, status int, f format, run ci.Run) error {
	v := s.viewOf(c, f, run.Status)
	var key any = v
	if !v.finished {
		key = c.Request() // another request may have a newer one
	}
	return s.sendShared(c, status, f.contentType, key, func(ctx context.Context, w io.Writer, _ func()) error {
		return s.render(ctx, w, f, v, run)
	})
}

// runReader makes the renderings of one run take turns, so that memory holds one copy of a large
// run however many ask for it. Other runs do not wait.
type runReader struct {
	turn sync.Mutex
	run  ci.Run // as last read
}

// sendStored answers with the request's run as it is stored now.
func (s *Server) sendStored(c echo.Context, status int, f format) error {
	v := s.viewOf(c, f, runStatus(c))
	return s.sendShared(c, status, f.contentType, v, func(ctx context.Context, w io.Writer, withdraw func()) (err error) {
		reader, leave := s.readers.join(v.id, func(context.Context, func()) *runReader { return &runReader{} })
		defer leave()
		reader.turn.Lock()
		endTurn := sync.OnceFunc(reader.turn.Unlock)
		defer endTurn()
		if !v.finished {
			withdraw() // whoever asks from now on may know of a later change
		}
		if !reader.run.Status.Finished() {
			if reader.run, err = s.store.Get(ctx, v.id); err != nil {
				return err
			}
		}
		run := reader.run
		if v.finished && v.minion == "" {
			endTurn() // there are only a few such views, and a slow one must not delay the others
		}
		return s.render(ctx, w, f, v, run)
	})
}
